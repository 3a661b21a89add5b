package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var openLIT = emitter{
	spans: []Dialect{
		{
			Name:     "OpenLIT",
			Match:    Match{Scope: "(?i).*openlit.*", Attribute: list{"gen_ai.tool.args"}},
			Keys:     Keys{ToolArguments: list{"gen_ai.tool.args"}},
			classify: classifyOpenLIT,
			quirk:    readOpenLIT,
		},
	},
	habits: []Dialect{
		{
			// Its other instrumentations add the cache in.
			Name:               "OpenLIT's habits",
			Match:              Match{Scope: `(?i).*openlit.*(anthropic|bedrock)|openlit(\.otel\.tracing)?`},
			InputIncludesCache: new(false),
			habitsFor:          anthropic | bedrock,
		},
	},
}

// OpenLIT takes each node of a LangGraph for an agent, which would part a model call from its tools.
func classifyOpenLIT(s *span) {
	if s.str(attr.Operation) == "invoke_agent" && s.str(attr.Provider) == "langgraph" {
		s.Role = facts.Chain
	}
}

func readOpenLIT(s *span) {
	if s.Role != facts.Model {
		return
	}
	// Under LangChain, it passes on Anthropic's own input of a whole response, and states that none was cached.
	isWhole := strings.EqualFold(s.str("gen_ai.request.stream"), "false")
	stated := s.usage.attributes.tokens()
	if s.scope.Name() == "openlit.instrumentation.langchain" && isWhole && s.family() == anthropic && stated.Cached() == 0 {
		s.Doubt = facts.MayOmitCache
	}
	if len(s.Requests) == 0 {
		s.readJoinedRequests()
	}
}

// OpenLIT lists a model call's requests, comma-joined, under the keys of a tool span.
func (s *span) readJoinedRequests() {
	ids, names := strings.Split(s.str(attr.ToolCallID), ","), strings.Split(s.str(attr.ToolName), ",")
	for i, name := range names {
		request := facts.ToolRequest{Name: strings.TrimSpace(name)}
		if len(ids) == len(names) {
			request.ID = realID(strings.TrimSpace(ids[i]))
		}
		if request.Name != "" {
			s.Requests = append(s.Requests, request)
		}
	}
}
