package dialect

import (
	"strconv"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// LiteLLM names the operation after its own call type, and omits it with content off.
func readLiteLLM(s *span) {
	switch s.str(operationKey) {
	case "completion", "acompletion", "atext_completion", "responses", "aresponses", "anthropic_messages":
	case "embedding", "aembedding":
		s.Traits |= facts.Embedding
	default:
		if s.source.Name() != "litellm_request" {
			return
		}
	}
	s.asModel()
	if len(s.Requests) > 0 {
		return
	}
	// These have no id, and are numbered by call rather than by choice.
	named := map[string]string{}
	for name, value := range s.source.Attributes().All() {
		named[name] = value.Str()
	}
	for n := 0; ; n++ {
		prefix := "gen_ai.completion." + strconv.Itoa(n) + ".function_call."
		if named[prefix+"name"] == "" {
			return
		}
		s.Requests = append(s.Requests, facts.Request{Name: named[prefix+"name"], Arguments: digestArguments(named[prefix+"arguments"])})
	}
}
