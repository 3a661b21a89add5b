package dialect

import (
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// maxUnreadKeys bounds the keys that a report of an unread span names.
const maxUnreadKeys = 12

// noteIfUnread marks a span that no dialect gave a role, if it looks like a model call or a tool.
// Nothing is read from it: a guess that is wrong would be a wrong bill that looks right.
func (s *span) noteIfUnread() {
	unknown := s.Role == facts.Other || s.Role == facts.Auxiliary && s.unknownOperation
	if !unknown || s.Is(facts.Synthetic) || slices.ContainsFunc(s.rows, func(r *row) bool { return r.hasInternals }) {
		return
	}
	resemblance := s.resemblance()
	if resemblance == 0 {
		return
	}
	var keys []string
	for i := range s.entries {
		if e := &s.entries[i]; e.hints&^(ours|decision|refusalFlag|permission) != 0 {
			keys = append(keys, e.name)
		}
	}
	slices.Sort(keys)
	s.Traits |= resemblance
	s.UnreadScope, s.UnreadKeys = s.scope.Name(), strings.Join(keys[:min(len(keys), maxUnreadKeys)], " ")
}

// doubtUnreadCounts looks at a model call that only the conventions read, for tokens that they may leave out:
// a second pair of counts that differs from the first, or thoughts in a payload of Gemini's.
func (s *span) doubtUnreadCounts() {
	if !s.isModelCall() || !s.Usage.Any() || s.Doubt != 0 || slices.ContainsFunc(s.rows[1:], func(r *row) bool { return !r.onlyHabits }) {
		return
	}
	mayHideThoughts := s.Usage[facts.Reasoning] == 0 && s.Extra[facts.Output] == 0 && s.family() == gemini
	if s.hints&unknownCount == 0 && !mayHideThoughts {
		return
	}
	var differing hint
	for i := range s.entries {
		e := &s.entries[i]
		if e.hints&unknownCount != 0 {
			if count, _ := parseCount(e.value); count > 0 && !slices.Contains(s.Usage[:], count) && !slices.Contains(new(s.Tokens())[:], count) {
				differing |= e.hints
			}
		}
		if mayHideThoughts && e.hints&answer != 0 && countsThoughts.MatchString(e.value.Str()) {
			s.Doubt = facts.HasUnreadCounts
		}
	}
	s.doubtIf(facts.HasUnreadCounts, s.Doubt != 0 || differing&inputCount != 0 && differing&outputCount != 0)
}

var countsThoughts = regexp.MustCompile(`"thoughts(TokenCount|_token_count)": ?[1-9]`)

// resemblance returns LooksLikeModel, LooksLikeTool or neither. One count alone is not enough: applications have those too.
func (s *span) resemblance() facts.Trait {
	var signs signs
	if s.hints&^ours != 0 {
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
	case signs.hints&bothCounts == bothCounts || signs.model || signs.hints&modelName != 0 && signs.hints&(anyCount|prompt) != 0:
		return facts.LooksLikeModel
	case signs.tool || signs.hints&toolName != 0 || namesATool(s.source.Name()):
		return facts.LooksLikeTool
	}
	return 0
}

// signs are the hints that the values bear out, and what the values say by themselves.
type signs struct {
	hints       hint
	model, tool bool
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
		s.model = s.model || holdsUsage(value.AsString(), hints&usageObject != 0)
	}
	s.hints |= hints & prompt
	text := value.Str()
	if text == "" {
		return
	}
	s.hints |= hints & (modelName | toolName)
	if hints&kind != 0 && len(text) <= maxKindBytes {
		w := wordsOf(strings.ToValidUTF8(text, ""))
		s.tool = s.tool || w.has("tool", "toolcall") && !w.has("list", "choice", "definition") || slices.Equal(w, words{"function", "call"})
		s.model = s.model || w.has("llm", "generation", "inference") || w.has("chat") && w.has("model", "completion", "completions")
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

// namesATool reports whether a span's name reads like "tool: search", "search.tool" or "FunctionTool.call".
func namesATool(name string) bool {
	if len(name) > maxCachedName || !containsAny(name, "ool", "OOL") || strings.Contains(name, "/") {
		return false
	}
	w := wordsOf(strings.ToValidUTF8(name, ""))
	return w.has("tool") && !w.has("list", "register", "load", "choice", "select", "selection", "definition", "schema") &&
		(w[0] == "tool" || w.endsIn("tool") || w.has("call", "acall", "run", "arun", "running", "execute", "invoke", "invoker", "use"))
}
