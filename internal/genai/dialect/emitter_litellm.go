package dialect

import (
	"cmp"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var liteLLM = emitter{
	spans: []Dialect{
		{
			Name: "LiteLLM",
			Match: Match{
				Scope:     "litellm",
				SpanName:  list{"litellm_request"},
				Attribute: list{attr.Operation + "=acompletion", attr.Operation + "=completion", "litellm.call_id"},
			},
			Role: Roles{
				From:      attr.Operation,
				Model:     list{"completion", "acompletion", "atext_completion", "responses", "aresponses", "anthropic_messages"},
				Embedding: list{"aembedding"},
			},
			Keys: Keys{
				Usage:         list{"metadata.usage_object"},
				Cost:          list{"litellm.cost.*"},
				EstimatedCost: list{"litellm.cost.total"},
				ServiceTier:   list{"gen_ai.cost.service_tier"},
			},
			classify: classifyLiteLLM,
			quirk:    readLiteLLM,
		},
	},
}

// LiteLLM omits the operation with content off.
func classifyLiteLLM(s *span) {
	if s.source.Name() == "litellm_request" {
		s.Role = facts.Model
	}
}

func readLiteLLM(s *span) {
	if s.isModelCall() {
		// The proxy answers with the alias that it was asked for.
		if served := s.str("litellm.provider.model"); served != "" && s.Model == s.str("litellm.model_group") {
			s.Model, s.Terms.OtherModel = cmp.Or(s.Terms.OtherModel, served), served
		}
		if s.contains(attr.Operation, "retrieve_batch") || s.contains("llm.request.type", "retrieve_batch") {
			s.Traits, s.Terms.Batch = s.Traits|facts.Poll, true
		}
		s.Terms.Subscription = strings.EqualFold(s.str("metadata.claude_subscription_usage"), "true")
		s.doubtIf(facts.MayHideEarlier, mayBeOverwritten(s))
		// These have no id, and are numbered by call rather than by choice.
		s.readFlatRequests("gen_ai.completion.", flatShape{".function_call.id", ".function_call.name", ".function_call.arguments"})
	}
}

// Unless USE_OTEL_LITELLM_REQUEST_SPAN is set, LiteLLM writes on the application's active span.
// With content on, each call also leaves a child, and those show how many there were.
func mayBeOverwritten(s *span) bool {
	isOwn := s.scope.Name() == "litellm" || s.scope.Name() == "" || s.source.Name() == "litellm_request"
	return !isOwn && s.has("litellm.call_id") && !s.has(inputMessages) && !s.has("gen_ai.prompt.0.role")
}
