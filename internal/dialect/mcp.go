package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// The Model Context Protocol conventions. Client and server both trace a call, with no call id.
var mcpMethodKey = marker("mcp.method.name")

func readMCP(s *span) {
	if s.str(mcpMethodKey) == "tools/call" {
		s.asTool(toolNameKey)
		s.Name = strings.TrimPrefix(s.Name, "tools/call ")
	} else if s.has(mcpMethodKey) && s.Role == facts.Other {
		s.Role = facts.Auxiliary
	}
}
