package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Call is one line of the audit. Its JSON names are API.
type Call struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	Outcome       string            `json:"outcome"`
	Failed        bool              `json:"failed"`
	Attempts      int               `json:"attempts"`
	DecidedBy     string            `json:"decided_by"`
	MCPServer     string            `json:"mcp_server"`
	Arguments     string            `json:"arguments"`
	Findings      []string          `json:"findings"`
	Time          time.Time         `json:"time"`
	TraceID       string            `json:"trace_id"`
	AnswerTraceID string            `json:"answer_trace_id,omitzero"`
	SpanID        string            `json:"span_id,omitzero"`
	RequestedBy   string            `json:"requested_by,omitzero"`
	Service       string            `json:"service"`
	Agent         string            `json:"agent"`
	Dimensions    map[string]string `json:"dimensions"`
	Doubtful      bool              `json:"doubtful,omitzero"`
	// Doubt is the first reason.
	Doubt string `json:"doubt,omitzero"`

	stored *sqlstore.Call
}

func callOf(c *sqlstore.Call) *Call {
	return &Call{
		ID: c.CallID, Name: c.Name, Outcome: c.Outcome.String(), Failed: c.Failed, Attempts: c.Attempts,
		DecidedBy: c.DecidedBy.String(), MCPServer: c.MCPServer, Arguments: c.Arguments.String(), Findings: strings.Fields(c.Findings),
		Time: c.Time.AsTime(), TraceID: c.TraceID().String(), AnswerTraceID: c.AnswerTraceID.String(),
		SpanID: c.SpanID.String(), RequestedBy: c.RequestedBy.String(),
		Service: c.Group.Service, Agent: c.Group.Agent, Dimensions: c.Group.Dimensions.Map(),
		Doubtful: c.Doubts != 0, Doubt: c.Doubts.String(), stored: c,
	}
}

// Doubts returns all the call's reasons.
func (c *Call) Doubts() doubt.Set { return c.stored.Doubts }

// Values returns what the call has for each of the keys.
func (c *Call) Values(keys []string) []string {
	s := callSubject(c.stored)
	return s.values(keys)
}

// Audit is the calls that a query selects. It is valid as long as its view.
type Audit struct {
	Caveats
	query *Query
	view  *settle.View
}

// Audit finds what bears on the list of calls.
func (q *Query) Audit(v *settle.View) *Audit {
	a, counts := &Audit{query: q, view: v}, DoubtCounts{}
	a.Whole = v.AuditDoubts(q.Selection())
	for d := range a.Doubtful {
		counts.Add(d.Doubts, 1)
		a.Whole |= d.Doubts.If(!d.IsOfCall)
	}
	a.Doubts, a.Warnings = counts.Reasons(a.Whole), slices.Concat(v.Warnings, q.auditWarnings(v))
	if record.IsRealTime(q.From) {
		a.Caveats = a.With(damage((&Query{To: record.FirstRealTime, Scope: q.conditions()}).Audit(v).Caveats))
	}
	return a
}

func (q *Query) auditWarnings(v *settle.View) []string {
	keys := (&Query{Where: q.Where}).keys()
	unknown := q.unknownKeys(keys, func(yield func(subject) bool) {
		for c := range v.Calls(q.unconditional().callSelection()) {
			if !yield(callSubject(c)) {
				return
			}
		}
	})
	warnings := unknownKeyWarnings("call", unknown)
	for _, key := range [...]string{Request, Unit, Tier, Priced} {
		if slices.Contains(keys, key) {
			warnings = append(warnings, fmt.Sprintf("no call has a value for %q, which only requests have", key))
		}
	}
	return warnings
}

func (q *Query) callSelection() sqlstore.CallSelection {
	sel := sqlstore.CallSelection{Selection: q.Selection(), Tools: q.Tools, Outcomes: q.Outcomes, Deciders: q.Deciders, OnlyFindings: len(q.Findings) > 0}
	sel.Trace, sel.OnlyDoubtful = cmp.Or(sel.Trace, q.Trace), sel.Doubt != ""
	return sel
}

func callSubject(c *sqlstore.Call) subject {
	return subject{time: c.Time, group: c.Group, trace: c.TraceID(), doubts: c.Doubts}
}

func allows(wanted []string, value string) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

// concerns reports whether a call, or a doubt that may stand for one, is in the part of the audit that is asked about.
func (q *Query) concerns(c *sqlstore.Call, conditions []facts.Attribute) bool {
	s := callSubject(c)
	inTrace := q.Trace == "" || strings.HasPrefix(s.trace.String(), q.Trace) || strings.HasPrefix(c.AnswerTraceID.String(), q.Trace)
	return inTrace && (c.Outcome == 0 || allows(q.Tools, c.Name)) && s.meets(conditions)
}

func (q *Query) lists(c *sqlstore.Call) bool {
	hasFinding := len(q.Findings) == 0 || slices.ContainsFunc(strings.Fields(c.Findings), func(rule string) bool { return allows(q.Findings, rule) })
	return c.Outcome != 0 && hasFinding && allows(q.Outcomes, c.Outcome.String()) && allows(q.Deciders, c.DecidedBy.String())
}

// Calls yields them in order of request.
func (a *Audit) Calls(yield func(*Call) bool) { a.callsAfter(nil, yield) }

func (a *Audit) callsAfter(last *sqlstore.Call, yield func(*Call) bool) {
	q := a.query
	sel, conditions := q.callSelection(), q.conditions()
	if last != nil {
		sel.From = max(sel.From, last.Time)
	}
	for c := range a.view.Calls(sel) {
		if (last == nil || sqlstore.CompareCalls(c, last) > 0) && q.lists(c) && q.concerns(c, conditions) && !yield(callOf(c)) {
			return
		}
	}
}

// Doubtful yields a TraceDoubt for each doubtful call, and for each sign of one that is not listed.
func (a *Audit) Doubtful(yield func(TraceDoubt) bool) {
	// A call whose outcome is in doubt may belong in a list that asks for another, so only its group and its tool count here.
	sel, conditions := a.query.callSelection(), a.query.conditions()
	sel.Outcomes, sel.Deciders, sel.Tools, sel.OnlyFindings, sel.OnlyDoubtful = nil, nil, nil, false, true
	for c := range a.view.Calls(sel) {
		if c.Doubts != 0 && a.query.concerns(c, conditions) &&
			!yield(TraceDoubt{c.TraceID().String(), c.SpanID.String(), c.Time.AsTime(), c.Group.Service, c.Doubts, c.Outcome != 0}) {
			return
		}
	}
}

// TraceDoubt is a doubt about the calls of one trace.
type TraceDoubt struct {
	TraceID, SpanID string
	Time            time.Time
	Service         string
	Doubts          doubt.Set
	// IsOfCall is false if it is about a call that is not listed.
	IsOfCall bool
}

const cursorLayout = "%d-%x-%d-%d"

// ErrBadCursor means that a cursor is not one that Page gave.
var ErrBadCursor = errors.New("page is not the next_page of an earlier answer")

// Page returns up to so many calls that follow a cursor, and the cursor of the next page if there is one.
// A cursor names a call, so calls that come meanwhile do not shift the pages.
func (a *Audit) Page(cursor string, limit int) (calls []*Call, next string, err error) {
	var last *sqlstore.Call
	if cursor != "" {
		var key []byte
		last = &sqlstore.Call{Trace: &sqlstore.Trace{}}
		if _, err := fmt.Sscanf(cursor, cursorLayout, (*uint64)(&last.Time), &key, &last.Position, &last.ID); err != nil {
			return nil, "", ErrBadCursor
		}
		copy(last.Trace.Key[:], key)
	}
	a.callsAfter(last, func(c *Call) bool {
		if len(calls) < limit {
			calls = append(calls, c)
			return true
		}
		end := calls[limit-1].stored
		next = fmt.Sprintf(cursorLayout, uint64(end.Time), end.Trace.Key[:], end.Position, end.ID)
		return false
	})
	return calls, next, nil
}
