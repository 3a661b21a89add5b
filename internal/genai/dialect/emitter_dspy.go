package dialect

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var dspy = emitter{
	spans: []Dialect{
		{
			Name:  "DSPy",
			Match: Match{Scope: `.*\.dspy`},
			quirk: readDSPy,
		},
	},
}

// These find the parts of a response, of which the span has only Python's repr.
var (
	dspyUsage   = regexp.MustCompile(`\n +usage=Usage\(([^)]*)\)`)
	dspyField   = regexp.MustCompile(`\n +(model|id|finish_reason)='([^']*)'`)
	dspyRequest = regexp.MustCompile(`ToolCallPart\(id='([^']*)', name='([^']*)'`)
)

func readDSPy(s *span) {
	if s.Role == facts.Tool {
		s.Name = strings.TrimSuffix(strings.TrimSuffix(s.Name, ".__call__"), ".acall")
	}
	response := gjson.Parse(s.str("output.value")).Str
	if s.Role != facts.Model || !strings.HasPrefix(response, "Response(") {
		return
	}
	for _, field := range dspyField.FindAllStringSubmatch(response, -1) {
		switch field[1] {
		case "model":
			s.Model = field[2]
		case "id":
			s.ResponseID = field[2]
		default:
			s.Mark(facts.AsksForTools, containsAny(field[2], toolFinishReasons...))
		}
	}
	if len(s.Requests) == 0 && s.Is(facts.AsksForTools) {
		for _, request := range dspyRequest.FindAllStringSubmatch(response, -1) {
			s.Requests = append(s.Requests, facts.ToolRequest{ID: request[1], Name: request[2]})
		}
	}
	if counts := dspyUsage.FindStringSubmatch(response); counts != nil {
		for count := range strings.SplitSeq(counts[1], ", ") {
			name, digits, _ := strings.Cut(count, "=")
			if number, err := strconv.ParseFloat(digits, 64); err == nil {
				s.readUsageNumber("", name, number)
			}
		}
	}
}
