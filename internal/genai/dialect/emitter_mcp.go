package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var mcp = emitter{
	spans: []Dialect{
		{
			Name:  "MCP",
			Match: Match{Attribute: list{"mcp.method.name"}},
			Role:  Roles{From: "mcp.method.name", Tool: list{"tools/call"}, Other: list{"*"}},
		},
	},
	readResult: readMCPResult,
}

func readMCPResult(s *span, result string) {
	// The Python client prints its result object.
	s.Mark(facts.Failed, strings.HasPrefix(result, "meta=") && strings.HasSuffix(result, " isError=True"))
	if strings.HasPrefix(result, "{") && containsAny(result, `"isError"`, `"is_error"`) {
		s.Mark(facts.Failed, gjson.Get(result, "isError").Type == gjson.True || gjson.Get(result, "is_error").Type == gjson.True)
	}
}
