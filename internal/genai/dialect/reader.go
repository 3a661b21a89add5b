package dialect

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Reader reads spans. It keeps scratch space, so each goroutine needs its own.
type Reader struct{ span span }

// span is a span being read: its attributes, its dialects, and the facts so far.
type span struct {
	*facts.Span
	attributes
	source      ptrace.Span
	scope       pcommon.InstrumentationScope
	scopeDigest uint32
	// rows are the span's dialects in the order in which they are read. custom is the last of them, if that is a user's.
	rows   []*row
	custom *row
	// marked is set if any of them is more than an emitter's habits.
	marked bool
	// hints are those of all its attributes' names.
	hints        hint
	hasOriginals bool
	// unknownOperation is set while the span's only role comes from an operation that no dialect lists.
	unknownOperation bool
	// ignored is set if a dialect says that nothing is to be read.
	ignored bool
	usage   usageEvidence

	table  *Table
	names  cache[nameInfo]
	scopes cache[scopeInfo]
}

// NewReader returns a reader of the table's dialects.
func NewReader(table *Table) *Reader {
	return &Reader{span{table: table}}
}

// MayBeGenAI is a quick test that holds for every span to which Read gives a role, or that it finds unread.
func (r *Reader) MayBeGenAI(source ptrace.Span, scope pcommon.InstrumentationScope) bool {
	s := &r.span
	if s.isPlain(source, scope) {
		return false
	}
	s.load(source, scope)
	return s.marked || s.resemblance() != 0
}

// Read sets into to the facts of a span. Strings in them may share memory with it.
func (r *Reader) Read(source ptrace.Span, scope pcommon.InstrumentationScope, into *facts.Span) {
	s := &r.span
	s.load(source, scope)
	*into = facts.Span{ID: source.SpanID(), Scope: s.scopeDigest, Content: s.digestContent()}
	s.Span, s.usage = into, usageEvidence{}
	s.unknownOperation, s.ignored = false, false
	s.Shape = facts.Shape{Parent: source.ParentSpanID(), Start: source.StartTimestamp(), End: source.EndTimestamp()}
	s.Arrived = s.Shape
	s.Mark(facts.Entry, isEntry(source))
	s.Mark(facts.Failed, source.Status().Code() == ptrace.StatusCodeError)
	s.readLinks()
	if s.hints&ours != 0 {
		s.readUpstream()
	}
	if s.marked {
		s.readDialects()
	}
	if !s.ignored {
		s.readDecisions()
		s.noteIfUnread()
		s.noteUnreadRequests()
	}
	if state := source.TraceState().AsRaw(); state != "" && s.Role != facts.Other {
		s.Sampling = samplingOf(state)
	}
	s.ClipTexts()
}

func (s *span) readDialects() {
	if s.custom != nil {
		s.followPaths()
	}
	for _, r := range s.rows {
		s.readRole(&r.Role)
		if r.classify != nil {
			r.classify(s)
		}
	}
	if s.ignored {
		s.Role = facts.Other
		return
	}
	s.readCounts()
	if s.usage.isRecorded() && (s.Role == facts.Other || s.Role == facts.Auxiliary) || s.BadCount != "" && s.Role == facts.Other {
		s.Role = facts.UsageOnly
	}
	for _, r := range s.rows {
		s.readKeys(r)
	}
	s.readByRole()
	for _, r := range s.rows {
		if r.quirk != nil {
			r.quirk(s)
		}
	}
	for _, read := range spanReaders {
		read(s)
	}
	s.readCaptured()
	if s.custom != nil {
		// What a user declares stands over every quirk.
		s.readRole(&s.custom.Role)
		s.readKeys(s.custom)
	}
	s.readDetail()
	s.normalizeUsage()
	s.normalizeTerms()
	s.doubtOverlap()
	s.doubtLackingTotal()
	s.noteUnreadCounts()
	if s.Usage[usage.Input] > smallestWindow {
		s.readContextWindow()
	}
	s.clearByRole()
}

func (s *span) readRole(roles *Roles) {
	value := s.source.Name()
	if roles.From != "" {
		// MLflow encodes every value as JSON.
		if value = strings.Trim(s.str(roles.From), `"`); value == "" {
			return
		}
	}
	switch {
	case matches(roles.Ignore, value):
		s.ignored = true
	case matches(roles.Agent, value):
		s.Role = facts.Agent
	case matches(roles.Model, value):
		s.Role, s.Traits = facts.Model, s.Traits&^facts.Embedding
	case matches(roles.Embedding, value):
		s.Role, s.Traits = facts.Model, s.Traits|facts.Embedding
	case matches(roles.Tool, value):
		s.Role = facts.Tool
	case matches(roles.Chain, value):
		s.Role = facts.Chain
	case matches(roles.Step, value):
		s.Role = facts.Step
	case matches(roles.Other, value):
		s.Role = facts.Auxiliary
	default:
		return
	}
	s.unknownOperation = false
}

func (s *span) readKeys(r *row) {
	k := &r.Keys
	s.fill(&s.Provider, k.Provider...)
	s.fill(&s.Model, k.Model...)
	s.fill(&s.ResponseID, k.ResponseID...)
	s.fill(&s.RequestID, k.RequestID...)
	if id := realID(s.str(k.ConversationID...)); id != "" {
		s.Conversation = facts.Digest(id)
	}
	if s.Role == facts.Tool {
		s.fill(&s.Name, k.ToolName...)
		s.fill(&s.MCPServer, k.MCPServer...)
	} else {
		s.fill(&s.Name, k.AgentName...)
	}
	if s.usage.isRecorded() || s.Role == facts.Model {
		s.readTerms(r)
	}
	s.DecidedBy = cmp.Or(deciderOf(s.str(k.DecidedBy...)), s.DecidedBy)
	s.Mark(facts.Failed, s.holds(r.failedWhen))
	s.conclude(facts.Rejected, s.holds(r.rejectedWhen))
}

func (s *span) readByRole() {
	switch s.Role {
	case facts.Agent:
		if s.Name == "" {
			s.Name = strings.TrimPrefix(s.source.Name(), s.str(attr.Operation)+" ")
		}
	case facts.Chain:
		s.Name = s.source.Name()
	case facts.Model, facts.UsageOnly:
		s.readResponse()
	case facts.Tool:
		s.readTool()
	}
}

// firstOf returns the value of the first of a fact's keys that the span has, in any of its dialects.
func (s *span) firstOf(keys func(*Keys) []string) string {
	for _, r := range s.rows {
		if value := s.str(keys(&r.Keys)...); value != "" {
			return value
		}
	}
	return ""
}

// clearByRole clears what the role makes meaningless.
func (s *span) clearByRole() {
	if s.Role == facts.UsageOnly && !s.HasUsage() && s.BadCount == "" {
		s.Role, s.unknownOperation = facts.Auxiliary, s.unknownOperation || !s.has(attr.Operation) && !s.Is(facts.Failed)
	}
	if s.Role != facts.Tool {
		s.CallID, s.Arrived.CallID, s.EchoedID, s.Arguments, s.BadOutcome = "", "", "", 0, ""
		s.Values, s.MCPServer = "", ""
		s.Traits &^= facts.HasResult | facts.OddResult
	}
	if s.Role == facts.Agent || s.Role == facts.Tool {
		s.Requests = nil
	}
	if s.Role == facts.Other {
		s.Name, s.Provider, s.Model = "", "", ""
	}
	s.ResponseID = realID(s.ResponseID)
	s.Mark(facts.AsksForTools, len(s.Requests) > 0)
	s.Mark(facts.Remote, s.Role == facts.Agent && s.source.Kind() == ptrace.SpanKindClient)
	if s.Is(facts.Paused) {
		s.Traits &^= facts.Failed
	}
	s.Mark(facts.OutputBegan, s.Role == facts.Model && s.Is(facts.Failed) && s.showsOutput())
}

// The W3C trace flags that OTLP extends: whether the parent's place is known, and is remote.
const (
	flagParentKnown  = 0x100
	flagParentRemote = 0x200
)

func isEntry(source ptrace.Span) bool {
	if source.Flags()&flagParentKnown != 0 {
		return source.Flags()&flagParentRemote != 0
	}
	return source.Kind() == ptrace.SpanKindServer || source.Kind() == ptrace.SpanKindConsumer
}

func (s *span) readLinks() {
	for _, link := range s.source.Links().All() {
		if link.TraceID() != s.source.TraceID() {
			continue
		}
		kind := facts.Emitted
		if word, added := link.Attributes().Get(attr.Link); added {
			kind = facts.ParseLinkKind(word.Str())
		}
		s.Links = append(s.Links, facts.Link{To: link.SpanID(), Kind: kind})
	}
}

// realID returns nothing for the placeholders that frameworks write when they have no id.
func realID(id string) string {
	switch id {
	case "<not specified>", "unknown", "None", "null", "undefined", "N/A", redacted:
		return ""
	}
	return id
}

func (s *span) isModelCall() bool { return s.Role == facts.Model || s.Role == facts.UsageOnly }
