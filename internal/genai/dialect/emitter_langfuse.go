package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Langfuse estimates the tokens of a model span that has no counts. This attribute tells it that there are none.
const (
	NoUsageKey = "langfuse.observation.usage_details"
	NoUsage    = `{"input":0,"output":0}`
)

var langfuse = emitter{
	spans: []Dialect{
		{
			Name:  "Langfuse",
			Match: Match{Attribute: list{"langfuse.observation.type"}},
			Role: Roles{
				From:      "langfuse.observation.type",
				Agent:     list{"agent"},
				Model:     list{"generation"},
				Embedding: list{"embedding"},
				Tool:      list{"tool"},
				Chain:     list{"chain"},
			},
			Keys: Keys{
				EstimatedCost: list{"langfuse.observation.cost_details"},
				Cost:          list{"langfuse.observation.cost_details"},
				Model:         list{"langfuse.observation.model.name"},
				Provider:      list{"langfuse.observation.metadata.ls_provider"},
				Response:      list{"langfuse.observation.output"},
				ToolArguments: list{"langfuse.observation.input"},
				ToolResult:    list{"langfuse.observation.output"},
			},
			FailedWhen:   list{"langfuse.observation.level=ERROR"},
			hasInternals: true,
			classify:     classifyLangfuse,
			quirk:        readLangfuse,
		},
	},
}

// Older handlers make plain spans of tools, and in JavaScript LangGraph's nodes are plain spans too.
func classifyLangfuse(s *span) {
	if s.Role != facts.Other {
		return
	}
	output := s.str("langfuse.observation.output")
	switch {
	case strings.Contains(output, `"tool_call_id"`) && gjson.Get(output, "type").Str == "tool" && gjson.Get(output, "name").Str == s.source.Name():
		s.Role = facts.Tool
	case s.has("langfuse.observation.metadata.langgraph_node"):
		s.Role = facts.Step
	}
}

func readLangfuse(s *span) {
	if payload := s.str("langfuse.observation.usage_details"); s.isModelCall() && !isCut(payload) {
		s.readUsageObject(payload)
		s.readLangfuseClasses(gjson.Parse(payload))
	}
}

// readLangfuseClasses reads usage in Langfuse's own form. Its classes are meant not to
// overlap, and each to name its total, but some do and some do not: the total shows which.
func (s *span) readLangfuseClasses(details gjson.Result) {
	c := &s.usage.content
	// named sums the classes whose names say input or output, and unnamed has the largest subset whose name does not.
	var named, unnamed [2]int64
	var lasting, writes int64
	details.ForEach(func(key, value gjson.Result) bool {
		name := key.Str
		count, valid := wholeCount(value.Num)
		if class, known := providerNames[name]; !valid || value.Type != gjson.Number || known && (class == class.Total() || class == total) {
			return true
		}
		whole, subset := usage.Input, usage.Input
		switch {
		case name == "input":
			c.set(usage.Input, count)
			return true
		case name == "output":
			c.set(usage.Output, count)
			return true
		case name == "total":
			c.set(total, count)
			return true
		case strings.Contains(name, "ephemeral"): // Anthropic's cache writes, by how long they last.
			lasting += count
			return true
		case containsAny(name, "cache_creation", "cache_write"):
			subset = usage.CacheWrite
		case containsAny(name, "cache_read", "cached"):
			subset = usage.CacheRead
		case containsAny(name, "reasoning", "thought"):
			whole, subset = usage.Output, usage.Reasoning
		case containsAny(name, "output", "completion"):
			whole = usage.Output
		}
		if subset != usage.Input {
			c.set(subset, count)
		}
		if subset == usage.CacheWrite {
			writes += count
		}
		if containsAny(name, "input", "prompt", "output", "completion") && !strings.HasPrefix(name, "prompt_details") && !strings.HasPrefix(name, "completion_details") {
			named[whole] += count
		} else if subset != usage.Input {
			unnamed[whole] = max(unnamed[whole], count)
		}
		return true
	})
	if lasting > writes {
		c.set(usage.CacheWrite, lasting)
		named[usage.Input] += lasting - writes
	}
	tokens := c.tokens()
	input, output := tokens[usage.Input], tokens[usage.Output]
	inputs := [...]int64{input + named[0], input, input + tokens.Cached(), input + named[0] + unnamed[0]}
	outputs := [...]int64{output + named[1], output, output + named[1] + unnamed[1]}
	accept := func(in, out int64) {
		if s.usage.cacheApart = in-tokens.Cached() >= input; s.usage.cacheApart {
			in -= tokens.Cached()
		}
		c.set(usage.Input, in)
		c.set(usage.Output, out)
	}
	for _, in := range inputs {
		for _, out := range outputs {
			if in+out == c.values[total] {
				accept(in, out)
				return
			}
		}
	}
	accept(inputs[0], outputs[0])
}
