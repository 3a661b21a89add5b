package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// MLflow Tracing, which encodes every value as JSON.
var (
	mlflowTypeKey  = marker("mlflow.spanType")
	mlflowUsageKey = field("mlflow.chat.tokenUsage")
)

func readMLflow(s *span) {
	switch kind := strings.Trim(s.str(mlflowTypeKey), `"`); kind {
	case "":
		return
	case "AGENT":
		s.Role, s.Name = facts.Agent, cmp.Or(s.Name, s.source.Name())
	case "CHAIN":
		s.Role, s.Name = facts.Chain, s.source.Name()
	case "TOOL":
		s.asTool(toolNameKey)
		return
	case "CHAT_MODEL", "LLM", "EMBEDDING":
		s.asModel()
		s.Mark(facts.Embedding, kind == "EMBEDDING")
	}
	if usage := s.str(mlflowUsageKey); !isCut(usage) {
		s.countInContent(facts.Input, gjson.Get(usage, "input_tokens").Num)
		s.countInContent(facts.Output, gjson.Get(usage, "output_tokens").Num)
	}
}
