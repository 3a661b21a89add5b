package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

const (
	adkName     = "gcp.vertex.agent"
	adkResponse = adkName + ".llm_response"
	adkResult   = adkName + ".tool_response"
)

var googleADK = emitter{
	spans: []Dialect{
		{
			Name:  "Google ADK",
			Match: Match{Scope: `gcp\.vertex\.agent`, Attribute: list{adkResponse}},
			Role:  Roles{Model: list{"call_llm"}, Tool: list{"execute_tool *"}},
			Keys: Keys{
				Response:      list{adkResponse},
				ToolArguments: list{"gcp.vertex.agent.tool_call_args"},
				ToolResult:    list{adkResult},
			},
			quirk: readADK,
		},
	},
	refusals: []refusal{
		{"This tool call is rejected", facts.Rejected},
	},
	readResult: readADKResult,
}

func readADK(s *span) {
	if s.Provider == adkName {
		s.Provider = "" // That is the framework, which serves any provider.
	}
	switch payload := s.str(adkResponse); {
	case s.Role == facts.Model:
		s.markOptional(func(name string) bool { return name == "set_model_response" })
		// JavaScript writes its payloads in camel case, Python in snake case.
		if containsAny(payload, `"cached`, `"thoughts`, `"toolUse`, `"tool_use`) {
			s.readUsageObject(cmp.Or(gjson.Get(payload, "usageMetadata").Raw, gjson.Get(payload, "usage_metadata").Raw))
		}
		s.Mark(facts.Failed, !s.usage.isRecorded() && (payload == "" && s.source.Name() == "call_llm" || containsAny(payload, `"errorCode"`, `"error_code"`)))
	case s.Role != facts.Tool:
	default:
		// Attributes are written after the tool returns, so one that throws leaves none.
		s.Mark(facts.Failed, !s.has(attr.ToolName) && !s.has(adkResult))
		s.Mark(facts.Failed, text(gjson.Get(s.str(adkResult, "gen_ai.tool.call.result"), "error")) != "")
	}
}

func readADKResult(s *span, result string) {
	if strings.HasPrefix(result, "{") && strings.Contains(result, "requires confirmation") {
		s.Mark(facts.Paused, strings.HasPrefix(text(gjson.Get(result, "error")), "This tool call requires confirmation"))
	}
}
