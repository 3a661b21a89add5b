package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Google's Agent Development Kit. JavaScript writes its payloads in camel case, Python in snake case.
const adkScope = "gcp.vertex.agent"

var (
	adkResponseKey  = marker("gcp.vertex.agent.llm_response")
	adkArgumentsKey = field("gcp.vertex.agent.tool_call_args")
	adkResultKey    = field("gcp.vertex.agent.tool_response")
)

func readADK(s *span) {
	if s.scope != adkScope && !s.has(adkResponseKey) {
		return
	}
	switch name := s.source.Name(); {
	case name == "call_llm" || s.Role == facts.Model && s.has(adkResponseKey):
		s.asModel()
		s.readADKResponse()
	case s.str(toolNameKey) == "(merged tools)" || name == "execute_tool (merged)":
		s.Role = facts.Step
	case strings.HasPrefix(name, "execute_tool "):
		s.asTool(toolNameKey)
		s.Arguments = digestArguments(s.str(adkArgumentsKey))
		// Attributes are written after the tool returns, so one that throws leaves none.
		s.Mark(facts.Failed, s.scope == adkScope && !s.has(toolNameKey) && !s.has(adkResultKey))
		problem := text(gjson.Get(s.str(adkResultKey), "error"))
		s.Mark(facts.Failed, problem != "")
		s.Mark(facts.Paused, strings.HasPrefix(problem, "This tool call requires confirmation"))
		s.conclude(facts.Rejected, strings.HasPrefix(problem, "This tool call is rejected"))
	}
}

func (s *span) readADKResponse() {
	if s.Provider == adkScope {
		s.Provider = "" // That is the framework, which serves any provider.
	}
	payload := s.str(adkResponseKey)
	s.Mark(facts.Failed, !s.Usage.Any() && (payload == "" || containsAny(payload, `"errorCode"`, `"error_code"`)))
	if len(s.Requests) == 0 && containsAny(payload, `"functionCall"`, `"function_call"`) {
		each(gjson.Get(payload, "content.parts"), func(part gjson.Result) {
			s.request(part.Get("functionCall"), requestShape{"id", "name", "args"})
			s.request(part.Get("function_call"), requestShape{"id", "name", "args"})
		})
	}
	s.markOptional("set_model_response")
	s.Mark(facts.RequestsCut, isCut(payload))
	if strings.Contains(payload, `"cached`) {
		s.countInContent(facts.CacheRead, gjson.Get(payload, "usageMetadata.cachedContentTokenCount").Num)
		s.countInContent(facts.CacheRead, gjson.Get(payload, "usage_metadata.cached_content_token_count").Num)
	}
}
