package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var openLIT = emitter{
	spans: []Dialect{
		{
			Name:  "OpenLIT",
			Match: Match{Scope: "(?i).*openlit.*", Attribute: list{"gen_ai.tool.args"}},
			Keys:  Keys{ToolArguments: list{"gen_ai.tool.args"}},
			quirk: readOpenLIT,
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

// OpenLIT lists a model call's requests, comma-joined, under the keys of a tool span.
func readOpenLIT(s *span) {
	if s.Role != facts.Model || len(s.Requests) > 0 {
		return
	}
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
