package sqlstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// Call is one tool call, or a doubt about the audit that belongs to no call. That has no Outcome.
type Call struct {
	Trace *Trace
	Group *Group
	CallFacts
}

// CallFacts is the part of a Call that can be compared.
type CallFacts struct {
	ID   int64
	Time pcommon.Timestamp
	// Traced is false if its Trace is only a log event.
	Traced                  bool
	CallID, Name, MCPServer string
	Outcome                 facts.Outcome
	Failed                  bool
	Attempts                int
	DecidedBy               facts.Decider
	Arguments               facts.Arguments
	// Findings has the names of rules, which spaces separate.
	Findings            string
	Doubts              doubt.Set
	AnswerTraceID       pcommon.TraceID
	SpanID, RequestedBy pcommon.SpanID
	// Position orders the calls that have one time.
	Position int
}

// TraceID returns the id of the trace that asked for the call, if it has one.
func (c *Call) TraceID() (id pcommon.TraceID) {
	if c.Traced {
		id = pcommon.TraceID(c.Trace.Key)
	}
	return id
}

// CompareCalls orders calls by request.
func CompareCalls(a, b *Call) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Or(bytes.Compare(a.Trace.Key[:], b.Trace.Key[:]), cmp.Compare(a.Position, b.Position), cmp.Compare(a.ID, b.ID))
}

const callColumns = "trace, id, time_unix_nano, group_id, traced, call_id, name, mcp_server, outcome, failed, attempts, " +
	"decided_by, arguments, findings, doubts, answer_trace_id, rest"

var selectCalls = "SELECT t.trace_key, r." + strings.ReplaceAll(callColumns, ", ", ", r.") +
	" FROM agent_ledger_calls r CROSS JOIN agent_ledger_traces t WHERE t.id = r.trace AND "

func (tx *Tx) calls(s *statement) (calls []*Call) {
	var c CallFacts
	var key, outcome, decider, arguments, answer string
	var rest []byte
	var trace, group int64
	l := tx.loader()
	for range tx.query(s, &key, &trace, &c.ID, &c.Time, &group, &c.Traced, &c.CallID, &c.Name, &c.MCPServer, &outcome, &c.Failed, &c.Attempts,
		&decider, &arguments, &c.Findings, &c.Doubts, &answer, &rest) {
		call := &Call{&Trace{ID: trace}, l.group(group), c}
		call.Outcome, call.DecidedBy, call.Arguments = facts.ParseOutcome(outcome), facts.ParseDecider(decider), facts.ParseArguments(arguments)
		parseID(call.Trace.Key[:], key)
		parseID(call.AnswerTraceID[:], answer)
		rest = rest[copy(call.SpanID[:], rest):]
		rest = rest[copy(call.RequestedBy[:], rest):]
		position, _ := binary.Uvarint(rest)
		call.Position = int(position)
		calls = append(calls, call)
	}
	l.load()
	return calls
}

// CallsOf returns the traces' calls.
func (tx *Tx) CallsOf(traces []int64) []*Call {
	if len(traces) == 0 {
		return nil
	}
	return tx.calls(in(tx.build(selectCalls+"r.trace"), traces))
}

// CallSelection narrows the calls that are read. Its Trace also selects those that the trace answers.
type CallSelection struct {
	Selection
	// Each of these lets any through if it is empty.
	Tools, Outcomes, Deciders []string
	// OnlyFindings and OnlyDoubtful leave out the calls that have none.
	OnlyFindings, OnlyDoubtful bool
}

// unusual is the condition of a partial index, word for word.
const unusual = "(outcome <> 'executed' OR findings <> '')"

// Calls yields the calls in order of request.
func (tx *Tx) Calls(sel CallSelection) iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		rows := 4 * pageRows
		isUnusual := !sel.OnlyDoubtful && (sel.OnlyFindings || len(sel.Outcomes) > 0 && !slices.Contains(sel.Outcomes, "executed"))
		table := "agent_ledger_calls"
		if isUnusual {
			table = "(SELECT time_unix_nano FROM agent_ledger_calls WHERE " + unusual + ") u"
		}
		if sel.OnlyDoubtful {
			table = "(SELECT time_unix_nano FROM agent_ledger_calls WHERE doubts <> 0) u"
		}
		groups := tx.groupFilter(&sel.Selection).ifFew()
		for from, to := range tx.byTime(table, sel.Selection, rows) {
			s := sel.statement(tx, from, to, isUnusual)
			groups.add(s, "r.group_id + 0")
			page := tx.calls(s)
			slices.SortFunc(page, CompareCalls)
			for _, c := range page {
				if !yield(c) {
					return
				}
			}
		}
	}
}

func (sel *CallSelection) statement(tx *Tx, from, to int64, isUnusual bool) *statement {
	s := tx.build(selectCalls)
	sel.during(s, from, to)
	if sel.Trace != "" {
		s.add(` AND r.trace IN (SELECT id FROM agent_ledger_traces WHERE trace_key >= ? AND trace_key < ?
UNION SELECT trace FROM agent_ledger_calls WHERE answer_trace_id <> '' AND answer_trace_id >= ? AND answer_trace_id < ?)`,
			sel.Trace, sel.Trace+"g", sel.Trace, sel.Trace+"g")
	} else if isUnusual {
		s.add(" AND " + unusual)
	}
	for column, values := range map[string][]string{"name": sel.Tools, "outcome": sel.Outcomes, "decided_by": sel.Deciders} {
		if len(values) > 0 {
			in(s.add(" AND "+column), values)
		}
	}
	if sel.OnlyFindings {
		s.add(" AND findings <> ''")
	}
	if sel.OnlyDoubtful {
		s.add(" AND doubts <> 0")
	}
	return s
}

func (tx *Tx) putCalls(change *Change, groups map[*Group]int64) {
	tx.deleteRows("agent_ledger_calls", "trace, id", len(change.DeletedCalls), func(values []any, i int) []any {
		return append(values, change.DeletedCalls[i].Trace.ID, change.DeletedCalls[i].ID)
	})
	calls := slices.SortedFunc(slices.Values(change.Calls), func(a, b *Call) int { return cmp.Or(cmp.Compare(a.Trace.ID, b.Trace.ID), cmp.Compare(a.ID, b.ID)) })
	tx.insert("agent_ledger_calls", callColumns, "", len(calls), func(values []any, i int) []any {
		c := calls[i]
		rest := binary.AppendUvarint(slices.Concat(c.SpanID[:], c.RequestedBy[:]), uint64(c.Position))
		return append(values, c.Trace.ID, c.ID, signed(c.Time), groups[c.Group], c.Traced, c.CallID, c.Name, c.MCPServer, c.Outcome.String(),
			c.Failed, int64(c.Attempts), c.DecidedBy.String(), c.Arguments.String(), c.Findings, int64(c.Doubts), c.AnswerTraceID.String(), rest)
	})
}
