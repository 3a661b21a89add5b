// Package dialect turns spans into facts. It is the only place that knows
// frameworks: each has one file, and an entry in dialects.
package dialect

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// dialects run on every GenAI span, in this order. Each returns at once from
// a span that is not its own, and may correct what earlier ones read: a span
// can speak several, and native keys are more exact than the conventions.
var dialects = []func(*span){
	readConventions,
	readMCP,
	readLiteLLM,
	readOpenInference,
	readOpenLLMetry,
	readLangChain,
	readOpenAIAgents,
	readVercel,
	readADK,
	readStrands,
	readMastra,
	readGenkit,
	readPydantic,
	readMicrosoft,
	readSpring,
	readOpenLIT,
	readClaudeCode,
	readLangfuse,
	readMLflow,
	readLangSmith,
}

// The W3C trace flags that OTLP extends: whether the parent's place is known, and is remote.
const (
	flagParentKnown  = 0x100
	flagParentRemote = 0x200
)

// Reader reads spans. It keeps scratch space, so each goroutine needs its own.
type Reader struct{ span span }

// Read sets into to the facts of a span of the named instrumentation scope.
// Strings in the facts may share memory with the span.
func (r *Reader) Read(source ptrace.Span, scope string, into *facts.Span) {
	*into = facts.Span{ID: source.SpanID()}
	into.Shape = facts.Shape{Parent: source.ParentSpanID(), Start: source.StartTimestamp(), End: source.EndTimestamp()}
	into.Mark(facts.Entry, isEntry(source))
	into.Mark(facts.Failed, source.Status().Code() == ptrace.StatusCodeError)
	readLinks(source, into)

	s := &r.span
	s.load(source, scope, into)
	into.Scope = s.scopeDigest
	s.readEditable()
	into.Arrived = into.Shape
	if s.ours {
		s.readUpstream()
		s.restoreOriginals()
	}
	into.Content = digestContent(source, s.ours)
	defer into.ClipTexts()
	if !s.marked && !hasGenAIScope(scope) {
		into.CallID, into.Arrived.CallID = "", ""
		s.readEvents() // A policy's decision may be on any span.
		return
	}
	for _, read := range dialects {
		read(s)
	}
	s.settle()
	s.readAnswers()
}

// MayBeGenAI is a quick test that holds for every span to which Read gives a role.
func MayBeGenAI(source ptrace.Span, scope string) bool {
	for name := range source.Attributes().All() {
		if k, known := lookup(strings.TrimPrefix(name, attr.Original)); known && keys[k].marks {
			return true
		}
	}
	return hasGenAIScope(scope)
}

// hasGenAIScope recognises the instrumentations whose spans can lack every GenAI attribute.
func hasGenAIScope(scope string) bool { return scope == adkScope || scope == claudeCodeScope }

func isEntry(source ptrace.Span) bool {
	if source.Flags()&flagParentKnown != 0 {
		return source.Flags()&flagParentRemote != 0
	}
	return source.Kind() == ptrace.SpanKindServer || source.Kind() == ptrace.SpanKindConsumer
}

func readLinks(source ptrace.Span, into *facts.Span) {
	for _, link := range source.Links().All() {
		if link.TraceID() != source.TraceID() {
			continue
		}
		kind := facts.Emitted
		if word, ours := link.Attributes().Get(attr.Link); ours {
			kind = facts.ParseLinkKind(word.Str())
		}
		into.Links = append(into.Links, facts.Link{To: link.SpanID(), Kind: kind})
	}
}

// restoreOriginals puts back the attributes that an earlier pass repaired.
func (s *span) restoreOriginals() {
	for name, value := range s.source.Attributes().All() {
		if own, isOriginal := strings.CutPrefix(name, attr.Original); isOriginal {
			if k, known := lookup(own); known {
				s.set(k, value)
			}
		}
	}
	s.readEditable()
}

// readEditable reads the attributes that a repair can change.
func (s *span) readEditable() {
	s.CallID = ""
	for _, k := range callIDKeys {
		if s.CallID = realID(s.str(k)); s.CallID != "" {
			break
		}
	}
	s.readUsage()
}

// settle gives a role to usage that no dialect claimed, and clears what the role makes meaningless.
func (s *span) settle() {
	switch metered := s.Usage.Any() || s.BadCount != ""; {
	case metered && (s.Role == facts.Other || s.Role == facts.Auxiliary):
		s.Role = facts.UsageOnly
	case !metered && s.Role == facts.UsageOnly:
		s.Role = facts.Auxiliary
	}
	if s.Role != facts.Tool {
		s.CallID, s.Arrived.CallID, s.BadOutcome = "", "", ""
	}
	if s.Role == facts.Agent || s.Role == facts.Tool {
		s.Requests = nil
	}
	s.Mark(facts.AsksForTools, len(s.Requests) > 0)
	s.Mark(facts.Remote, s.Role == facts.Agent && s.source.Kind() == ptrace.SpanKindClient)
	if s.Is(facts.Paused) {
		s.Traits &^= facts.Failed
	}
}
