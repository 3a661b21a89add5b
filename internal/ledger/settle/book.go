package settle

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// bookRequests plans the rows that turn the stored requests into these.
func (pl *planner) bookRequests(stored map[rowKey][]*sqlstore.Request, requests []*reduce.Request) {
	for i, r := range requests {
		requests[i] = nil // A large reduction need not be in memory twice.
		row := &sqlstore.Request{
			Amount: sqlstore.Amount{Group: pl.group(sqlstore.Group(r.Group)), Requests: 1, Usage: r.Usage, Stated: r.Cost.Amount},
			Trace:  &pl.traces[r.Key].Trace, ID: r.ID, Time: r.Time, UsedAt: r.Time,
			Traced: !r.TraceID.IsEmpty(), SpanID: r.SpanID, ResponseID: r.ResponseID,
		}
		pl.price(&row.Amount, traitsOf(r), r.Time)
		key := rowKey{r.Key, r.ID}
		pl.restate(&pl.Change, stored[key], row)
		delete(stored, key)
	}
	for _, revisions := range stored {
		pl.restate(&pl.Change, revisions, nil)
	}
}

// restate plans the rows with which a request's revisions add up to what is wanted, which may be nothing.
// Those of closed months stay. If they no longer hold, the first open month takes them back.
func (p *pricer) restate(change *sqlstore.Change, revisions []*sqlstore.Request, wanted *sqlstore.Request) {
	closed := 0
	for closed < len(revisions) && revisions[closed].Time < p.closedUntil {
		closed++
	}
	var open []*sqlstore.Request
	if closed > 0 && revisions[closed-1].Requests > 0 {
		invoiced := revisions[closed-1]
		if wanted != nil && p.isAsInvoiced(wanted, invoiced) {
			wanted = nil
		} else {
			reversal := *invoiced
			reversal.Amount = invoiced.Negated()
			open = append(open, p.adjustment(&reversal))
		}
	}
	if wanted != nil && wanted.UsedAt < p.closedUntil {
		wanted = p.adjustment(wanted)
	}
	if wanted != nil {
		open = append(open, wanted)
	}
	stored := revisions[closed:]
	for i, row := range open {
		row.Revision = closed + i
		if i < len(stored) && isSameRow(stored[i], row) {
			continue
		}
		if i < len(stored) {
			change.ReplacedRequests = append(change.ReplacedRequests, stored[i])
		}
		change.Requests = append(change.Requests, row)
	}
	change.DeletedRequests = append(change.DeletedRequests, stored[min(len(stored), len(open)):]...)
}

// isAsInvoiced reports whether a closed month's row still holds. If only its group is wrong, the wanted one takes over its rates.
func (p *pricer) isAsInvoiced(wanted, invoiced *sqlstore.Request) bool {
	now, then := p.read(wanted.Class), p.read(invoiced.Class)
	traits := then.Traits
	traits.UsageMonth, traits.Doubts = "", now.Doubts
	if traits != now.Traits || useOf(&wanted.Amount) != useOf(&invoiced.Amount) || wanted.Group.Model != invoiced.Group.Model {
		return false
	}
	if now.Tariff.IsPriced() && !then.Tariff.IsPriced() || wanted.UsedAt >= p.closedUntil {
		return false
	}
	p.classify(&wanted.Amount, now.Traits, then.Tariff)
	return *wanted.Group == *invoiced.Group && now.Doubts == then.Doubts
}

// adjustment books a row about a closed month at the start of the first open one.
func (p *pricer) adjustment(row *sqlstore.Request) *sqlstore.Request {
	p.markAdjustment(&row.Amount, monthOf(row.UsedAt))
	row.Time = p.closedUntil
	return row
}

func (p *pricer) markAdjustment(a *sqlstore.Amount, usageMonth string) {
	class := p.read(a.Class)
	traits := class.Traits
	traits.UsageMonth = usageMonth
	a.Class = p.of(traits, class.Tariff).stored
}

func isSameRow(a, b *sqlstore.Request) bool {
	return *a.Group == *b.Group && a.Class.Text == b.Class.Text && useOf(&a.Amount) == useOf(&b.Amount) &&
		a.Time == b.Time && a.UsedAt == b.UsedAt && a.SpanID == b.SpanID && a.ResponseID == b.ResponseID
}

// bookCalls plans the rows that turn the stored calls into these. A closed month's calls may change, since no one has paid for them.
func (pl *planner) bookCalls(stored map[rowKey]*sqlstore.Call, calls []*reduce.Call) {
	for i, c := range calls {
		calls[i] = nil
		row := &sqlstore.Call{Trace: &pl.traces[c.Key].Trace, Group: pl.groupOf(c.Group), CallFacts: factsOf(c)}
		key := rowKey{c.Key, c.ID}
		if old := stored[key]; old != nil && old.CallFacts == row.CallFacts && *old.Group == *row.Group {
			delete(stored, key)
		} else {
			pl.Calls = append(pl.Calls, row)
		}
	}
	pl.DeletedCalls = slices.Collect(maps.Values(stored))
}

func factsOf(c *reduce.Call) sqlstore.CallFacts {
	known := sqlstore.CallFacts{ID: c.ID, Time: c.Time, Traced: !c.TraceID.IsEmpty(), Doubts: c.Doubts, SpanID: c.SpanID}
	if c.OnlyDoubt {
		return known
	}
	var findings []string
	if c.RanAfterDenial {
		findings = append(findings, rules.RanAfterDenial.Name)
	}
	if c.Arguments == facts.Changed {
		findings = append(findings, rules.ArgumentsChanged.Name)
	}
	known.CallID, known.Name, known.MCPServer = c.CallID, c.Name, c.MCPServer
	known.Outcome, known.Failed, known.Attempts = cmp.Or(c.Outcome, facts.Unknown), c.Failed, c.Attempts
	known.DecidedBy, known.Arguments, known.Findings = c.DecidedBy, c.Arguments, strings.Join(findings, " ")
	known.AnswerTraceID, known.RequestedBy, known.Position = c.AnswerTraceID, c.RequestedBy, c.Position
	return known
}
