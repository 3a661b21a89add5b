package dialect

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
)

// callIDKeys are the aliases of a tool span's call id.
var callIDKeys = []key{
	field(attr.ToolCallID),
	field("tool.id"),
	field("tool_call.id"),
	field("ai.toolCall.id"),
	field("spring.ai.tool.call.id"),
	field("tool_use_id"),
}

// IsCallIDKey reports whether an attribute is an alias of the call id.
func IsCallIDKey(name string) bool {
	k, known := lookup(name)
	return known && slices.Contains(callIDKeys, k)
}

// realID returns nothing for the placeholders that frameworks write when they have no id.
func realID(id string) string {
	switch id {
	case "<not specified>", "unknown", "None", "null", "undefined", "N/A", redacted:
		return ""
	}
	return id
}
