package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// OpenLIT lists a model call's requests, comma-joined, under the keys of a tool span.
var openLITArgumentsKey = field("gen_ai.tool.args")

func readOpenLIT(s *span) {
	if s.Role == facts.Tool && s.Arguments == 0 {
		s.Arguments = digestArguments(s.str(openLITArgumentsKey))
	}
	if !strings.Contains(s.scopeInLowerCase, "openlit") {
		return
	}
	s.Mark(facts.ExcludesCache, s.isAnthropic())
	if s.Role != facts.Model || len(s.Requests) > 0 || !s.has(toolNameKey) {
		return
	}
	ids := strings.Split(s.CallID, ",")
	names := strings.Split(s.str(toolNameKey), ",")
	for i, name := range names {
		request := facts.Request{Name: strings.TrimSpace(name)}
		if len(ids) == len(names) {
			request.ID = strings.TrimSpace(ids[i])
		}
		if request.Name != "" {
			s.Requests = append(s.Requests, request)
		}
	}
}
