package dialect

import (
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

const (
	compactionInput  = "anthropic.usage.compaction.input_tokens"
	compactionOutput = "anthropic.usage.compaction.output_tokens"
)

var anthropicSDK = emitter{
	spans: []Dialect{
		{
			Name: "Anthropic",
			Match: Match{
				Attribute: list{"anthropic.request.id", "anthropic.message.stop_reason", compactionInput},
			},
			Keys: Keys{
				NotUsage: list{compactionInput, compactionOutput}, FinishReason: list{"anthropic.message.stop_reason"},
				RequestID: list{"anthropic.request.id"},
			},
			quirk: readAnthropic,
		},
	},
	// Some instrumentations list the tools that Anthropic ran itself among those that the model asks for.
	readAnySpan: func(s *span) {
		s.Requests = slices.DeleteFunc(s.Requests, func(r facts.ToolRequest) bool { return strings.HasPrefix(r.ID, "srvtoolu_") })
	},
}

// Anthropic charges for compaction, and leaves it out of the request's own counts.
func readAnthropic(s *span) {
	for count, key := range [...]string{usage.Input: compactionInput, usage.Output: compactionOutput} {
		if value, present := s.get(key); present {
			s.Extra[count], _ = parseCount(value)
		}
	}
}
