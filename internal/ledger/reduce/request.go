package reduce

import (
	"cmp"
	"encoding/binary"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// Request is one request to a model.
type Request struct {
	Origin
	// Record has no counts where nothing records them.
	usage.Record
	Terms      provider.Terms
	Cost       provider.Cost
	ResponseID string
	// Sampling is as in facts.Span.
	Sampling uint32
	// IsSum marks counts that stand for several requests, such as an agent's total that nothing else explains.
	IsSum bool
	// OnlyDoubt marks an entry that is no request, and only carries a doubt.
	OnlyDoubt bool

	requestID string
	// isTotal marks an agent's or a wrapper's total, which other requests may explain.
	isTotal bool
	// isPoll marks a fetch of a response that an earlier request made.
	isPoll, hasRandomID bool
	// spans has the ids of its spans. For a log event it has that of the span which it names, and total that of the total above that.
	spans []pcommon.SpanID
	total pcommon.SpanID
	// into is the request that has absorbed this one.
	into *Request
}

// reasons has the doubt that each of the rules on the bill raises.
var reasons = map[*rules.Rule]doubt.Set{
	rules.UsageMissing:   doubt.UsageMissing,
	rules.UsageInvalid:   doubt.UsageUncertain,
	rules.AgentUsageHigh: doubt.UsageUncertain,
	rules.UsageUncertain: doubt.UsageUncertain,
	rules.UsageUnread:    doubt.UsageUnread,
	rules.UsageRepeated:  doubt.UsageRepeated,
	rules.SpanUnread:     doubt.SpanUnread,
}

func (t *Trace) doubts() (doubts map[*model.Node]doubt.Set) {
	for _, f := range rules.CheckBill(t.Trace) {
		if f.Rule == rules.SpanUnread && !f.Node.Is(facts.LooksLikeModel) || f.Rule == rules.AgentUsageHigh && f.Node.Is(facts.LifetimeTotal) {
			continue
		}
		if doubts == nil {
			doubts = map[*model.Node]doubt.Set{}
		}
		if f.Rule == rules.UsageUncertain && f.Node.Ambiguous {
			doubts[f.Node] |= doubt.JoinUncertain
			continue
		}
		doubts[f.Node] |= reasons[f.Rule]
		if f.Copy != nil {
			doubts[f.Copy] |= reasons[f.Rule]
		}
	}
	return doubts
}

func (t *Trace) addRequests(seen *Seen) {
	doubts := t.doubts()
	for _, m := range t.ModelCalls {
		r := t.request(m.Biller())
		r.setTimes(m.Start, m.End)
		for _, n := range m.Spans {
			r.describe(n.Span)
			r.Doubts |= doubts[n]
		}
		r.IsSum = m.Is(facts.CoversLoop) || !m.Is(facts.AsksForTools) && m.HoldsTools()
		r.ResponseID, r.hasRandomID = m.ResponseID, isRandom(m.ResponseID, "")
		if r.Any() || r.Doubts != 0 {
			seen.Sightings = append(seen.Sightings, r)
		}
	}
	for _, n := range t.Nodes {
		if n.ModelCall != nil || !n.Bill.Any() && doubts[n] == 0 {
			continue
		}
		r := t.request(n)
		r.describe(n.Span)
		r.Doubts |= doubts[n]
		r.isTotal = n.Role != facts.Tool && !n.Is(facts.LooksLikeModel)
		r.IsSum = r.isTotal
		if n.Bill != n.Tokens() {
			r.Cost = provider.Cost{} // It is that of more than the request.
		}
		// Log events are looked for only near its end.
		r.Doubts |= doubt.JoinUncertain.If(r.isTotal && r.conversation != 0 && r.end-r.Time > longestWindow)
		seen.Sightings = append(seen.Sightings, r)
	}
}

func (t *Trace) request(n *model.Node) *Request {
	r := &Request{Origin: t.Origin(n)}
	r.Usage = t.Used(n)
	for _, total := range usage.Totals {
		r.Written[total] = min(n.Usage[total], r.Tokens[total])
	}
	return r
}

// describe takes in what one of the request's spans, or its log event, says of it.
func (r *Request) describe(s *facts.Span) {
	r.Terms, r.Cost = r.Terms.Or(s.Terms), r.Cost.Or(s.Cost)
	if s.Model != r.Model && r.Terms.OtherModel == "" {
		r.Terms.OtherModel = s.Model
	}
	r.requestID = cmp.Or(r.requestID, s.RequestID)
	r.isPoll = r.isPoll || s.Is(facts.Poll)
	r.Sampling = max(r.Sampling, s.Sampling)
	r.Doubts |= doubt.Sampled.If(s.Sampling != 0)
	if !s.ID.IsEmpty() && len(r.spans) < maxSpans {
		r.spans = append(r.spans, s.ID)
	}
	if !slices.Contains(r.sources, s.Scope) {
		r.sources = append(r.sources, s.Scope)
	}
}

// maxSpans is more than the layers of instrumentation around any request.
const maxSpans = 8

func (t *Trace) requestOfEvent(e *event) *Request {
	r := &Request{Origin: t.eventOrigin(e), Record: e.Span.Record(), ResponseID: e.ResponseID, hasRandomID: isRandom(e.ResponseID, "")}
	r.Agent, r.Provider, r.Model = e.Name, e.Provider, e.Model
	r.Clip()
	r.describe(&e.Span)
	r.Doubts |= doubt.UsageUncertain.If(e.Doubt != 0 || e.BadCount != "") | doubt.UsageUnread.If(e.UnreadCount != 0)
	for n := t.named(e); n != nil && r.total.IsEmpty(); n = n.Up {
		if n.Rollup != nil && n.ModelCall == nil {
			r.total = n.ID
		}
	}
	return r
}

// AppendKeys appends the keys of the request.
func (r *Request) AppendKeys(keys []Key) []Key {
	if r.OnlyDoubt {
		return keys
	}
	if r.conversation != 0 {
		key := r.nearKey(byConversation, uint64(r.conversation))
		if r.isTotal {
			key.Side = 2
		}
		keys = append(keys, key)
	}
	if !r.TraceID.IsEmpty() && (r.isTotal || r.onlyInLogs) {
		key := r.localKey(byTrace, 0)
		key.Side = 1
		if r.isTotal {
			key.Side = 2
		}
		keys = append(keys, key)
	}
	if r.isTotal {
		return keys
	}
	if r.onlyInLogs {
		keys = append(keys, r.resendKey())
	}
	switch {
	case r.hasRandomID:
		keys = append(keys, farKey(byResponseID, MaxCrowd, true, 0, r.ResponseID))
	case r.ResponseID != "":
		keys = append(keys, farKey(byResponseID, shortIDCrowd, false, 0, r.ResponseID), r.nearKey(byResponseID, 0, r.ResponseID))
	}
	if r.requestID != "" {
		keys = append(keys, r.nearKey(byRequestID, 0, r.requestID))
	}
	for _, span := range r.spans {
		keys = append(keys, r.localKey(bySpan, binary.LittleEndian.Uint64(span[:])))
	}
	return r.appendCountKeys(keys)
}

// appendCountKeys has one for each pair of totals that another record of the request may have.
func (r *Request) appendCountKeys(keys []Key) []Key {
	if !r.Tokens.Any() {
		return keys
	}
	apart, first := r.Disjoint(), len(keys)
	for _, input := range [...]int64{r.Tokens[usage.Input], apart[usage.Input]} {
		for _, output := range [...]int64{r.Tokens[usage.Output], apart[usage.Output]} {
			if key := r.nearKey(byCounts, uint64(input)<<24^uint64(output)); !slices.Contains(keys[first:], key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (r *Request) mayJoin(sighting Sighting, by evidence) bool {
	other, isRequest := sighting.(*Request)
	switch {
	case !isRequest:
		return false
	case r.isTotal || other.isTotal:
		return r.mayExplain(other) || other.mayExplain(r)
	case by == byResend:
		return r.isResendOf(&other.Origin) && usage.Same(r.Record, other.Record) && r.ResponseID == other.ResponseID && r.requestID == other.requestID
	case by == byResponseID:
		return r.ResponseID == other.ResponseID
	case r.areSpansOfOneTrace(&other.Origin) || r.sharesSource(&other.Origin) || differ(r.requestID, other.requestID):
		return false
	case by == byRequestID:
		return r.requestID == other.requestID
	case differ(r.ResponseID, other.ResponseID):
		return false
	}
	same := usage.Same(r.Record, other.Record)
	// A sub-agent may have a conversation of its own on its spans, and its parent's in its logs.
	if by == byCounts && same && r.onlyInLogs != other.onlyInLogs && r.sharesTrace(&other.Origin) && r.overlaps(&other.Origin) {
		return provider.CanBeSameModel(r.Model, other.Model)
	}
	if differ(r.conversation, other.conversation) {
		return false
	}
	switch by {
	case bySpan:
		// Two log events may only be in the same enclosing span.
		return r.onlyInLogs != other.onlyInLogs || same && r.overlaps(&other.Origin)
	case byConversation:
		uncounted := r.Tokens.Any() != other.Tokens.Any() && r.overlaps(&other.Origin)
		return (same || uncounted) && !differ(provider.Maker(r.Model), provider.Maker(other.Model))
	case byCounts:
		unnamed := r.onlyInLogs != other.onlyInLogs && (r.Model == "" || other.Model == "")
		return same && (r.holds(&other.Origin) || other.holds(&r.Origin)) && (unnamed || provider.SameModel(r.Model, other.Model))
	}
	return false
}

func (o *Origin) holds(inner *Origin) bool {
	return o.Time <= inner.Time+clockNoise && inner.end <= o.end+clockNoise
}

// mayExplain reports whether the request was made during a total's run, and is not among the spans that it has had taken off.
func (r *Request) mayExplain(total *Request) bool {
	if r.isTotal || !total.isTotal || r.areSpansOfOneTrace(&total.Origin) {
		return false
	}
	if r.sharesTrace(&total.Origin) && r.total == total.SpanID && !r.total.IsEmpty() {
		return true
	}
	related := total.sharesConversation(&r.Origin) || total.sharesTrace(&r.Origin) && !differ(total.conversation, r.conversation)
	return related && r.total.IsEmpty() && total.Time <= r.end && r.end <= total.end+clockNoise
}

func (r *Request) root() *Request {
	for r.into != nil {
		r = r.into
	}
	return r
}

// lacking are the doubts that another record of the request, which has none of them, puts to rest.
const lacking = doubt.UsageMissing | doubt.UsageUncertain

// absorb takes in another record of the same request.
func (r *Request) absorb(other *Request) {
	merged, agree := usage.Merge(r.Record, other.Record)
	resolved := lacking.If(r.Doubts&lacking == 0 || other.Doubts&lacking == 0)
	r.Record = merged
	r.Clip()
	r.Terms, r.Cost = r.Terms.Or(other.Terms), r.Cost.Or(other.Cost)
	r.ResponseID, r.requestID = cmp.Or(r.ResponseID, other.ResponseID), cmp.Or(r.requestID, other.requestID)
	r.Sampling, r.isPoll = max(r.Sampling, other.Sampling), r.isPoll || other.isPoll
	r.Origin.absorb(&other.Origin)
	// A response may be fetched before it is complete.
	r.Doubts = r.Doubts&^resolved | doubt.UsageUncertain.If(!agree && !r.isPoll)
	other.into = r
}
