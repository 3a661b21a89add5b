package reduce

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Request is one request to a model, counted once.
type Request struct {
	Origin
	Provider, Model string
	// Tokens is zero where nothing records them.
	Tokens usage.Tokens
	// IsSum marks an agent's total, which stands for model calls that nothing else records.
	IsSum bool
	// Doubtful is set if Tokens may be wrong, or missing.
	Doubtful bool

	span                  pcommon.SpanID
	responseID, requestID string
	// stated has the input and output as they were written, before anything was added to them.
	stated [2]int64
	isPoll bool
	// explained is what requests during a sum add up to: those that only logs show, and those of other traces.
	explained, elsewhere usage.Tokens
}

func (r *Request) fields(c *codec) {
	ordered(c, &r.Time)
	r.Origin.fields(c)
	c.bytes(r.span[:])
	c.texts(&r.Provider, &r.Model, &r.responseID, &r.requestID)
	c.flags(&r.IsSum, &r.Doubtful, &r.isPoll)
	for i := range r.Tokens {
		number(c, &r.Tokens[i])
	}
	number(c, &r.stated[usage.Input])
	number(c, &r.stated[usage.Output])
}

// requestFinder finds the requests in traces and log events. None outlasts the call.
type requestFinder func(*Request)

func (found requestFinder) event(e *facts.Span, origin Origin) {
	if e.Role != facts.Model || !e.Usage.Any() && e.BadCount == "" {
		return
	}
	origin.Agent = e.Name
	tokens := e.Tokens()
	tokens.Clip()
	found(&Request{
		Origin: origin, Provider: e.Provider, Model: e.Model, Tokens: tokens, Doubtful: e.Doubt != 0 || e.BadCount != "",
		span: e.ID, responseID: e.ResponseID, requestID: e.RequestID, stated: [2]int64{e.Usage[usage.Input], e.Usage[usage.Output]},
	})
}

func (found requestFinder) trace(t *trace) {
	r := &t.found
	var doubted map[*model.Node]bool
	for _, f := range rules.CheckBill(t.Trace) {
		if f.Rule == rules.SpanUnread && !f.Node.Is(facts.LooksLikeModel) || f.Rule == rules.AgentUsageHigh && f.Node.Is(facts.LifetimeTotal) {
			continue
		}
		if doubted == nil {
			doubted = map[*model.Node]bool{}
		}
		doubted[f.Node] = true
	}
	for _, m := range t.ModelCalls {
		var bill usage.Tokens
		for _, n := range m.Spans {
			bill.Add(n.Bill)
		}
		doubtful := slices.ContainsFunc(m.Spans, func(n *model.Node) bool { return doubted[n] })
		if !bill.Any() && !doubtful {
			continue
		}
		biller := m.Spans[max(0, slices.IndexFunc(m.Spans, func(n *model.Node) bool { return n.Bill.Any() }))]
		*r = t.request(biller, bill, doubtful)
		r.setTimes(m.Start, m.End)
		for _, n := range m.Spans {
			r.requestID, r.isPoll = cmp.Or(r.requestID, n.RequestID), r.isPoll || n.Is(facts.Poll)
			if !slices.Contains(r.witnesses, n.Scope) {
				r.witnesses = append(r.witnesses, n.Scope)
			}
		}
		found(r)
	}
	for _, n := range t.Nodes {
		if n.ModelCall == nil && (n.Bill.Any() || doubted[n]) {
			*r = t.request(n, n.Bill, doubted[n])
			r.IsSum, r.responseID = n.Role != facts.Tool, ""
			found(r)
		}
	}
}

func (t *trace) request(n *model.Node, bill usage.Tokens, doubtful bool) Request {
	who := n.Attribution()
	r := Request{Origin: t.origin(n), Provider: who.Provider, Model: who.Model, Tokens: bill, Doubtful: doubtful, span: n.ID, responseID: who.ResponseID}
	t.found.witnesses = append(t.found.witnesses[:0], n.Scope)
	r.witnesses = t.found.witnesses
	for _, total := range usage.Totals {
		r.stated[total] = min(n.Usage[total], bill[total])
	}
	return r
}

// part returns the tokens that an emitter may have left out of a total.
func part(u *usage.Tokens, total usage.Unit) int64 {
	if total == usage.Input {
		return u.Cached()
	}
	return u[usage.Reasoning]
}

// readings returns what another record of the request may have as a total.
func (r *Request) readings(total usage.Unit) [3]int64 {
	return [3]int64{r.Tokens[total], r.Tokens[total] - part(&r.Tokens, total), r.stated[total]}
}

// agreesWith reports whether two records have the same counts, before the cache and the reasoning are added.
func (r *Request) agreesWith(other *Request) bool {
	for _, total := range usage.Totals {
		own, others := r.readings(total), other.readings(total)
		if !slices.Contains(own[:], other.Tokens[total]) && !slices.Contains(others[:], r.Tokens[total]) && r.stated[total] != other.stated[total] {
			return false
		}
	}
	return r.Tokens.Any() && other.Tokens.Any()
}

// contradicts reports whether two records cannot both be right about one request. A response may be fetched before it is complete.
func (r *Request) contradicts(other *Request) bool {
	return r.Tokens.Any() && other.Tokens.Any() && !r.isPoll && !other.isPoll && !r.agreesWith(other)
}

// classes counts the subsets of a total that a record has.
func classes(u *usage.Tokens, total usage.Unit) (count int) {
	for c := usage.CacheRead; c <= usage.Reasoning; c++ {
		if c.Total() == total && u[c] > 0 {
			count++
		}
	}
	return count
}

// absorb takes in another record of the same request. Each total comes from the record that has more classes of it.
func (r *Request) absorb(other *Request) {
	r.Doubtful = r.Doubtful && other.Doubtful || r.contradicts(other)
	for _, total := range usage.Totals {
		if cmp.Or(cmp.Compare(classes(&other.Tokens, total), classes(&r.Tokens, total)), cmp.Compare(other.Tokens[total], r.Tokens[total])) > 0 {
			r.Tokens.Take(total, other.Tokens)
			r.stated[total] = other.stated[total]
		}
	}
	first, second := *r, *other
	if r.onlyInLogs() && !other.onlyInLogs() {
		first, second = second, first
	}
	r.Provider, r.Model, r.span = cmp.Or(first.Provider, second.Provider), cmp.Or(first.Model, second.Model), cmp.Or(first.span, second.span)
	r.responseID, r.requestID, r.isPoll = cmp.Or(r.responseID, other.responseID), cmp.Or(r.requestID, other.requestID), r.isPoll || other.isPoll
	r.Origin.absorb(&other.Origin)
}
