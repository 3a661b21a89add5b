package dialect

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

const (
	detailsEvent = "gen_ai.client.inference.operation.details"
	choiceEvent  = "gen_ai.choice"
)

var logTable = sync.OnceValue(func() *Table { return newTable(eventDialects(), nil) })

// LogReader reads emitters' log events. It keeps scratch space, so each goroutine needs its own.
type LogReader struct{ spans *Reader }

// NewLogReader returns a reader of the built-in dialects.
func NewLogReader() *LogReader { return &LogReader{NewReader(logTable())} }

// Read returns the facts of an event that records a model call or a tool call. Their ID is that of the span
// that was active. Outcome is Unresolved for a call that was only allowed, and Scope is a digest of the event's name.
func (r *LogReader) Read(record plog.LogRecord, scope pcommon.InstrumentationScope) (read facts.Span, relevant bool) {
	name := eventName(record, scope)
	if r.spans.span.describeSpanName(name) == (rowSet{}) {
		return read, false
	}
	r.spans.Read(asSpan(record, name), scope, &read)
	s := &r.spans.span
	if milliseconds, present := s.get("duration_ms"); present {
		took, _ := parseCount(milliseconds)
		read.Start -= min(read.Start, pcommon.Timestamp(took)*pcommon.Timestamp(time.Millisecond))
	}
	if cacheApart, _ := s.habits(&s.usage.attributes); read.Role == facts.Model && cacheApart && name == detailsEvent && read.Usage.Cached() == 0 {
		read.Doubt = facts.MayOmitCache
	}
	read = read.AsEmitted()
	read.Scope, read.Content = facts.Digest(name), 0
	read.Arguments, read.Answers = 0, nil
	read.Traits |= facts.Identified
	for i := range read.Requests {
		read.Requests[i].Arguments = 0
	}
	if read.Role == facts.Tool {
		// A decision that allows a call says nothing that its result does not, unless an id joins them.
		return read, read.Outcome != facts.Unresolved || read.CallID != ""
	}
	return read, read.Role == facts.Model && (read.HasUsage() || read.BadCount != "" || len(read.Requests) > 0 && !read.ID.IsEmpty())
}

// eventName prefers the attribute, since Codex's own field names a place in its source.
func eventName(record plog.LogRecord, scope pcommon.InstrumentationScope) string {
	name := record.EventName()
	if value, present := record.Attributes().Get("event.name"); present {
		name = value.Str()
	}
	// Claude Code has the prefix only in the body.
	const claude = "claude_code."
	if !strings.HasPrefix(name, claude) && (strings.HasPrefix(scope.Name(), "com.anthropic."+claude) || record.Body().Str() == claude+name) {
		return claude + name
	}
	return name
}

func asSpan(record plog.LogRecord, name string) ptrace.Span {
	span := ptrace.NewSpan()
	span.SetName(name)
	span.SetSpanID(record.SpanID())
	span.SetEndTimestamp(cmp.Or(record.Timestamp(), record.ObservedTimestamp()))
	span.SetStartTimestamp(span.EndTimestamp())
	record.Attributes().CopyTo(span.Attributes())
	if name == choiceEvent {
		span.Attributes().PutStr(outputMessages, record.Body().AsString())
	}
	return span
}

func readCodingAgentEvent(s *span) {
	emitter, event, _ := strings.Cut(s.source.Name(), ".")
	if s.Role == facts.Model {
		if s.Name = emitter; s.str("anthropic.provider") == "firstParty" {
			s.Provider = "anthropic"
		}
		// Gemini's prompt count leaves these out. Codex has its total under the same key.
		if value, present := s.get("tool_token_count"); present && emitter != "codex" {
			s.Extra[usage.Input], _ = parseCount(value)
		}
		return
	}
	s.Mark(facts.Decision, event == "tool_decision")
	s.conclude(facts.Unresolved, s.Outcome == 0 && event == "tool_decision")
	s.conclude(facts.Cancelled, s.Outcome == 0 && s.str("status") == "cancelled")
	s.conclude(facts.Rejected, s.Outcome == 0 && s.str("execution_status") == "not_started")
}
