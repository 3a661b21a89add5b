package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// In JavaScript, LangGraph's nodes are plain spans.
func classifyLangfuse(s *span) {
	if s.Role == facts.Other && s.has("langfuse.observation.metadata.langgraph_node") {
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
		whole, subset := facts.Input, facts.Input
		switch {
		case name == "input":
			c.set(facts.Input, count)
			return true
		case name == "output":
			c.set(facts.Output, count)
			return true
		case name == "total":
			c.set(total, count)
			return true
		case strings.Contains(name, "ephemeral"): // Anthropic's cache writes, by how long they last.
			lasting += count
			return true
		case containsAny(name, "cache_creation", "cache_write"):
			subset = facts.CacheWrite
		case containsAny(name, "cache_read", "cached"):
			subset = facts.CacheRead
		case containsAny(name, "reasoning", "thought"):
			whole, subset = facts.Output, facts.Reasoning
		case containsAny(name, "output", "completion"):
			whole = facts.Output
		}
		if subset != facts.Input {
			c.set(subset, count)
		}
		if subset == facts.CacheWrite {
			writes += count
		}
		if containsAny(name, "input", "prompt", "output", "completion") && !strings.HasPrefix(name, "prompt_details") && !strings.HasPrefix(name, "completion_details") {
			named[whole] += count
		} else if subset != facts.Input {
			unnamed[whole] = max(unnamed[whole], count)
		}
		return true
	})
	if lasting > writes {
		c.set(facts.CacheWrite, lasting)
		named[facts.Input] += lasting - writes
	}
	usage := c.usage()
	input, output := usage[facts.Input], usage[facts.Output]
	inputs := [...]int64{input + named[0], input, input + usage.Cached(), input + named[0] + unnamed[0]}
	outputs := [...]int64{output + named[1], output, output + named[1] + unnamed[1]}
	settle := func(in, out int64) {
		if s.usage.cacheApart = in-usage.Cached() >= input; s.usage.cacheApart {
			in -= usage.Cached()
		}
		c.set(facts.Input, in)
		c.set(facts.Output, out)
	}
	for _, in := range inputs {
		for _, out := range outputs {
			if in+out == c.values[total] {
				settle(in, out)
				return
			}
		}
	}
	settle(inputs[0], outputs[0])
}
