package dialect

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// hint is what the words of an attribute's name suggest, in any dialect or none.
type hint uint32

const (
	// ours is a name under the processor's own prefix.
	ours hint = 1 << iota
	inputCount
	outputCount
	otherCount
	modelName
	prompt
	// answer may be a payload with usage in it, and usageObject is one.
	answer
	usageObject
	toolName
	// kind says what sort of span it is.
	kind
	// decision may say that something was refused, and refusalFlag does so by being true.
	decision
	refusalFlag
	// control marks a name that is about running a tool, and not about what the tool works on. permission is about the call as a whole.
	control
	permission
	// mayControl marks a name that may be about either.
	mayControl
	// infrastructure is a name that only a span of a database, a queue or an HTTP request has.
	infrastructure
	// billable is a count of tokens or of billed uses that is no limit, rate or estimate.
	billable
	// firstOutput says when a stream began.
	firstOutput
	// finishReason says why a model stopped.
	finishReason
	// unknownCount is an input or output count that is no subset, estimate or sum, in no built-in dialect.
	unknownCount
)

// otherNamespaces are those of the semantic conventions that have nothing to do with GenAI.
var otherNamespaces = []string{
	"aws", "browser", "cicd", "client", "cloud", "code", "container", "db", "device", "enduser", "error", "exception", "faas", "graphql",
	"host", "http", "k8s", "messaging", "net", "network", "os", "otel", "peer", "process", "rpc", "server", "thread", "url", "user", "vcs",
}

// words splits a name at every sign and capital, into lower case.
type words []string

func wordsOf(name string) (found words) {
	start, afterLower := 0, false
	for i, r := range name + " " {
		if !unicode.IsLetter(r) || afterLower && unicode.IsUpper(r) {
			if i > start {
				found = append(found, strings.ToLower(name[start:i]))
			}
			if start = i; !unicode.IsLetter(r) {
				start += len(string(r))
			}
		}
		afterLower = unicode.IsLower(r)
	}
	return found
}

func (w words) has(some ...string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return slices.Contains(some, word) })
}

func (w words) endsIn(some ...string) bool { return len(w) > 0 && slices.Contains(some, w[len(w)-1]) }

func hintsOf(name string) (hints hint) {
	if strings.HasPrefix(name, attr.Prefix) {
		return ours
	}
	if len(name) > maxCachedName {
		return 0
	}
	w := wordsOf(strings.ToValidUTF8(name, ""))
	if len(w) > 1 && (w[0] == "db" || w[0] == "messaging" || w[0] == "http") {
		return infrastructure
	}
	if len(w) == 0 || len(w) > 1 && slices.Contains(otherNamespaces, w[0]) {
		return 0
	}
	stem := w[:len(w)-1]
	counts := w.has("tokens", "token", "usage") && !w.has("max", "limit", "per", "rate", "remaining", "budget", "cost", "time", "ms", "ttl", "expires", "bytes", "seconds", "quota")
	isFlag := w.endsIn("blocked", "denied", "rejected")
	for bit, holds := range map[hint]bool{
		inputCount:   counts && w.has("input", "prompt", "in"),
		outputCount:  counts && w.has("output", "completion", "out", "candidates", "generated", "response"),
		otherCount:   counts && w.has("tokens", "token") && w.endsIn("tokens", "count", "total", "used"),
		unknownCount: counts && !w.has("cache", "cached", "details", "audio", "text", "image", "video", "reasoning", "tool", "prediction", "estimated", "estimate", "total", "cumulative", "aggregated", "session"),
		modelName:    w.endsIn("model") || w.endsIn("name", "id") && stem.endsIn("model", "llm"),
		prompt:       !counts && w.has("prompt", "prompts", "messages", "completion", "temperature") && (!w.has("messages") || !w.endsIn("count", "length")),
		answer:       w.has("output", "outputs", "response", "result", "completion", "metrics"),
		usageObject:  w.has("usage"),
		toolName:     w.endsIn("tool") && (len(w) == 1 || stem.has("agent", "ai", "llm", "mcp")) || w.endsIn("name", "id") && (stem.endsIn("tool") || stem.has("tool") && stem.endsIn("call", "use")),
		kind:         w.endsIn("type", "kind", "subtype", "op", "operation") || w.endsIn("name") && stem.endsIn("operation"),
		decision:     isFlag || w.endsIn("decision", "verdict", "outcome") || w.has("permission", "approval", "policy") && w.endsIn("result", "status", "outcome", "action", "permission", "approval"),
		refusalFlag:  isFlag,
		permission:   w.has("permission") || w.has("approval") && w.has("tool", "agent"),
		mayControl:   len(w) == 1 || len(w) == 2 && w.endsIn("outcome") || w[0] == "approval" || w.has("policy"),
		control:      w[0] == "policy" || w.has("tool", "mcp", "gateway", "proxy", "guard", "guardrail", "guardrails", "hook", "agent", "permission", "security"),
		finishReason: w.has("finish", "stop") && w.endsIn("reason", "reasons"),
		billable:     w.isBillable(),
		firstOutput:  w.has("ttft") || w.has("first") && w.has("token", "chunk") || w.has("completion") && w.has("start"),
	} {
		if holds {
			hints |= bit
		}
	}
	return hints
}
