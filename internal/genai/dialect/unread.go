package dialect

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

// maxUnreadKeys bounds the keys that a report of an unread span names.
const maxUnreadKeys = 12

// noteIfUnread marks a span that no dialect gave a role, if it looks like a model call or a tool.
// Nothing is read from it: a guess that is wrong would be a wrong bill that looks right.
func (s *span) noteIfUnread() {
	unknown := s.Role == facts.Other || s.Role == facts.Auxiliary && s.unknownOperation
	if s.Is(facts.Synthetic) || !unknown && s.Role != facts.Step && s.Role != facts.Chain || s.HasUsage() {
		return
	}
	var resemblance facts.Trait
	switch {
	case unknown && !slices.ContainsFunc(s.rows, func(r *row) bool { return r.hasInternals }):
		resemblance = s.resemblance()
	case s.hints&modelName != 0 && s.hasUnknownTotals():
		// A dialect's own inner spans often quote a model call. Only a model and counts of the application's tell of another.
		resemblance = facts.LooksLikeModel
	case !unknown && s.has("tool.name"):
		resemblance = facts.LooksLikeTool
	}
	if resemblance == 0 {
		return
	}
	s.Traits |= resemblance
	s.UnreadScope, s.UnreadKeys = s.scope.Name(), strings.Join(s.unreadKeys(), " ")
}

// unreadKeys returns the names that are signs, and as far as there is room the others with the same prefix.
func (s *span) unreadKeys() (keys []string) {
	var others []string
	for i := range s.entries {
		if e := &s.entries[i]; e.hints&^(ours|decision|refusalFlag|control|mayControl|permission|infrastructure|firstOutput) != 0 {
			keys = append(keys, e.name)
		} else if len(e.name) <= maxCachedName {
			others = append(others, e.name)
		}
	}
	slices.Sort(keys)
	slices.Sort(others)
	keys = keys[:min(len(keys), maxUnreadKeys)]
	for _, name := range others {
		prefix, _, dotted := strings.Cut(name, ".")
		if dotted && len(keys) < maxUnreadKeys && slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, prefix+".") }) {
			keys = append(keys, name)
		}
	}
	slices.Sort(keys)
	return keys
}

// hasUnknownTotals reports whether an input and an output count that no dialect lists differ from all that were read.
func (s *span) hasUnknownTotals() bool {
	if s.hints&unknownCount == 0 {
		return false
	}
	var differing hint
	tokens := s.Tokens()
	for i := range s.entries {
		if e := &s.entries[i]; e.hints&unknownCount != 0 {
			if count, _ := parseCount(e.value); count > 0 && !slices.Contains(s.Usage[:], count) && !slices.Contains(tokens[:], count) {
				differing |= e.hints
			}
		}
	}
	return differing&inputCount != 0 && differing&outputCount != 0
}

// resemblance returns the traits that say what the span looks like, if anything. One count alone is not enough: applications have those too.
func (s *span) resemblance() facts.Trait {
	var signs signs
	if s.hints&^(ours|infrastructure) != 0 {
		for i := range s.entries {
			signs.add(s.entries[i].hints, s.entries[i].value)
		}
	}
	for _, event := range s.source.Events().All() {
		if strings.HasPrefix(event.Name(), attr.Prefix) {
			continue
		}
		for name, value := range event.Attributes().All() {
			// An event may merely mention a tool.
			signs.add(s.describeName(name).hints&(inputCount|outputCount|usageObject), value)
		}
	}
	const bothCounts, anyCount = inputCount | outputCount, inputCount | outputCount | otherCount
	switch {
	case signs.hints&bothCounts == bothCounts || signs.model || signs.quotesUsage && !signs.chain || signs.hints&modelName != 0 && signs.hints&anyCount != 0,
		signs.knownModel && signs.hints&prompt != 0, s.has(attr.Model) && (s.has(attr.Operation) || s.has("gen_ai.response.id")):
		return facts.LooksLikeModel
	}
	isNamed := signs.hints&toolName != 0 || s.hints&infrastructure == 0 && namesATool(s.source.Name()) ||
		s.str(attr.Provider, "gen_ai.system") != "" && matches(functionNames, s.source.Name())
	switch {
	case signs.tool && isNamed && s.hints&infrastructure == 0:
		return facts.LooksLikeTool | facts.PlainlyTool
	case signs.tool || isNamed:
		return facts.LooksLikeTool
	case signs.quotesUsage || s.hints&infrastructure == 0 && namesAModelCall(s.source.Name()):
		return facts.LooksLikeModel | facts.FaintlyModel
	}
	return 0
}

// signs are the hints that the values bear out, and what the values say by themselves.
type signs struct {
	hints hint
	// model, tool and chain are set by a span's own word for its kind.
	model, tool, chain bool
	// quotesUsage is set by a payload with usage in it.
	quotesUsage bool
	// knownModel is set by the name of a model that is plainly a language model.
	knownModel bool
}

// maxKindBytes is longer than any name of a kind of span.
const maxKindBytes = 48

func (s *signs) add(hints hint, value pcommon.Value) {
	if hints&(inputCount|outputCount|otherCount) != 0 {
		if count, _ := parseCount(value); count > 0 {
			s.hints |= hints & (inputCount | outputCount | otherCount)
		}
	}
	if value.Type() == pcommon.ValueTypeMap && hints&usageObject != 0 || value.Type() == pcommon.ValueTypeStr && hints&(answer|usageObject) != 0 {
		s.quotesUsage = s.quotesUsage || holdsUsage(value.AsString(), hints&usageObject != 0)
	}
	s.hints |= hints & prompt
	text := value.Str()
	if text == "" {
		return
	}
	s.hints |= hints & (modelName | toolName)
	s.knownModel = s.knownModel || hints&modelName != 0 && (provider.Maker(text) != "" || strings.ContainsAny(text, "-:/") && !strings.Contains(text, " "))
	if hints&kind != 0 && len(text) <= maxKindBytes {
		w := wordsOf(strings.ToValidUTF8(text, ""))
		s.chain = s.chain || slices.Equal(w, words{"chain"})
		s.tool = s.tool || w.has("tool", "toolcall") && !w.has("list", "choice", "definition") || slices.Equal(w, words{"function", "call"})
		s.model = s.model || w.has("llm") || w.has("generation", "inference") && (len(w) == 1 || w.has("text", "model", "chat")) || w.has("chat") && w.has("model", "completion", "completions")
	}
}

// holdsUsage reports whether a payload has both an input and an output count.
func holdsUsage(payload string, isUsageObject bool) bool {
	if isUsageObject {
		return containsAny(payload, "input", "prompt") && containsAny(payload, "output", "completion", "candidates")
	}
	return strings.Contains(payload, "oken") &&
		containsAny(payload, "prompt_token", "input_token", "promptToken", "inputToken") &&
		containsAny(payload, "completion_token", "output_token", "completionToken", "outputToken", "candidatesToken", "candidates_token")
}

// functionNames are a tool's only on a span that names a model's provider. Many other things are functions.
var functionNames = Patterns{"function:*", "function *", "function.*"}

// namesAModelCall reports whether a span's name reads like "ChatOpenAI" or "anthropic.messages.create".
func namesAModelCall(name string) bool {
	if len(name) > maxCachedName || !containsAny(name, "hat", "ompletion", "essages") || strings.Contains(name, "/") {
		return false
	}
	return wordsOf(strings.ToValidUTF8(name, "")).has("chat", "achat", "completion", "completions", "messages") &&
		containsAny(strings.ToLower(name), "openai", "anthropic", "gemini", "bedrock", "vertex", "ollama", "mistral", "cohere", "groq")
}

// namesATool reports whether a span's name reads like "tool: search", "search.tool" or "FunctionTool.call".
func namesATool(name string) bool {
	if len(name) > maxCachedName || !containsAny(name, "ool", "OOL") || strings.Contains(name, "/") {
		return false
	}
	w := wordsOf(strings.ToValidUTF8(name, ""))
	return w.has("tool") && !w.has("list", "registry", "repository", "register", "load", "choice", "select", "selection", "definition", "schema") &&
		(w[0] == "tool" || w.endsIn("tool") || w.has("call", "acall", "run", "arun", "running", "execute", "invoke", "invoker", "use"))
}
