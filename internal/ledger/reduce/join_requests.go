package reduce

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// requestJoiner has requests in order of time, and what links them.
type requestJoiner struct {
	all     []*Request
	links   []link[*Request]
	crowded map[int][]Key
	// reused has the response ids that have been seen with other counts or another model.
	reused map[string]bool
}

func (j *requestJoiner) join(known Crowds) []*Request {
	var shared []sharedKey
	shared, j.crowded = findSharedKeys(j.all, known)
	j.links = findLinks(j.all, shared, lastTime)
	j.findReused()
	// Equal counts and close times go first, so that parallel requests pair off rightly.
	slices.SortFunc(j.links, func(a, b link[*Request]) int {
		return cmp.Or(
			cmp.Compare(a.by, b.by),
			compareFirst(a.earlier.overlaps(&a.later.Origin), b.earlier.overlaps(&b.later.Origin)),
			compareFirst(usage.Same(a.earlier.Record, a.later.Record), usage.Same(b.earlier.Record, b.later.Record)),
			cmp.Compare(rank(a), rank(b)),
			compareOrigins(&a.earlier.Origin, &b.earlier.Origin),
			compareOrigins(&a.later.Origin, &b.later.Origin),
		)
	})
	for _, l := range j.links {
		a, b := l.earlier.root(), l.later.root()
		switch {
		case a == b || a.isTotal || b.isTotal:
		case l.by == byResponseID:
			j.joinResponses(a, b)
		case l.by == byResend:
			a.absorb(b)
		case a.mayJoin(b, l.by):
			joinSightings(a, b, l.by)
		}
	}
	j.explainTotals()
	return slices.DeleteFunc(j.all, func(r *Request) bool { return r.into != nil })
}

func compareFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// rank puts the closest pairs first. A response that is fetched again goes to its first record, so that joins do not chain.
func rank(l link[*Request]) pcommon.Timestamp {
	if l.by == byResponseID && !l.earlier.overlaps(&l.later.Origin) {
		return l.earlier.Time
	}
	return l.earlier.distance(&l.later.Origin)
}

func (j *requestJoiner) findReused() {
	j.reused = map[string]bool{}
	for i, keys := range j.crowded {
		r := j.all[i]
		for _, key := range keys {
			if key.by == byResponseID {
				j.reused[r.ResponseID] = true
			}
			// One with an id of its own can only be joined by a crowded key with one that has none, which is doubted.
			r.Doubts |= doubt.JoinUncertain.If(key.Proves || key.Reach == Near && !r.hasRandomID && r.requestID == "")
		}
	}
	for _, l := range j.links {
		a, b := l.earlier, l.later
		if l.by != byResponseID {
			continue
		}
		mayDiffer := a.isPoll || b.isPoll || !a.Any() || !b.Any() || a.overlaps(&b.Origin) && !a.sharesSource(&b.Origin)
		if !provider.CanBeSameModel(a.Model, b.Model) || !mayDiffer && !usage.Same(a.Record, b.Record) {
			j.reused[a.ResponseID] = true
		}
	}
}

// joinResponses takes two requests with one response id.
func (j *requestJoiner) joinResponses(a, b *Request) {
	if b.Time < a.Time {
		a, b = b, a
	}
	reused, same := j.reused[a.ResponseID], usage.Same(a.Record, b.Record)
	together := a.overlaps(&b.Origin)
	fetched := (a.isPoll || b.isPoll || !a.Any() || !b.Any()) && (a.hasRandomID || !reused)
	var proved, possible bool
	switch {
	case !provider.CanBeSameModel(a.Model, b.Model):
		possible = a.hasRandomID
	case b.Time > a.end+responseWindow:
		b.Doubts |= doubt.JoinUncertain.If(a.hasRandomID)
	case a.areSpansOfOneTrace(&b.Origin):
		possible = a.hasRandomID || same && !reused
	case together && !a.sharesSource(&b.Origin):
		related := a.sharesTrace(&b.Origin) || a.sharesConversation(&b.Origin) || a.Service == b.Service && !a.Dimensions.Differ(b.Dimensions)
		proved = a.hasRandomID || fetched || related && (same || !reused) || same && !reused && !a.Dimensions.Differ(b.Dimensions)
		possible = same || !reused
	default:
		proved = fetched || same && (a.sharesTrace(&b.Origin) && !a.sharesSource(&b.Origin) || a.hasRandomID && !reused)
		possible = a.hasRandomID || same && !reused
	}
	switch end := a.end; {
	case proved:
		a.absorb(b)
		if !together {
			a.end = end // Fetching it again took no time at the model.
		}
	case possible:
		a.Doubts |= doubt.JoinUncertain
		b.Doubts |= doubt.JoinUncertain
	}
}

// joinSightings takes two sources' records that have no response id in common.
func joinSightings(a, b *Request, by evidence) {
	if by != byCounts || a.sharesTrace(&b.Origin) {
		a.absorb(b)
		return
	}
	// Counts, a model and times alone could agree by chance. Within one service that is far less likely than a second
	// instrumentation. A proxy's record would look the same from another service, and so would another team's request.
	a.Doubts |= doubt.JoinUncertain
	b.Doubts |= doubt.JoinUncertain
	if a.Service == b.Service && !a.Dimensions.Differ(b.Dimensions) {
		a.absorb(b)
	}
}

// explainTotals takes off each total the requests that only logs show, and drops one that another trace's requests add up to.
func (j *requestJoiner) explainTotals() {
	totalOf := map[*Request]*Request{}
	for _, l := range j.links {
		r, total := l.earlier.root(), l.later.root()
		if r.isTotal {
			r, total = total, r
		}
		if !r.mayExplain(total) {
			continue
		}
		if best := totalOf[r]; best == nil || compareOrigins(&total.Origin, &best.Origin) > 0 {
			totalOf[r] = total
		}
	}
	type explanation struct{ inLogs, elsewhere usage.Usage }
	explained := map[*Request]explanation{}
	for r, total := range totalOf {
		e := explained[total]
		if r.onlyInLogs {
			e.inLogs.Add(r.Usage, 1)
			r.chargeAs(total)
		} else {
			e.elsewhere.Add(r.Usage, 1)
		}
		explained[total] = e
	}
	for total, e := range explained {
		switch {
		case usage.Same(total.Record, usage.Record{Usage: e.elsewhere}):
			total.into = total
		case e.inLogs.Any():
			// Some emitters leave the cache, or sub-agents, out of a total. More than the logs show means that some are lost.
			total.Usage, total.Cost = total.Less(e.inLogs), provider.Cost{}
			total.Doubts |= doubt.UsageUncertain
			if !total.Tokens.Any() {
				total.into = total
			}
		}
	}
}

// chargeAs gives a request that only logs show the trace and the group of its agent.
func (r *Request) chargeAs(total *Request) {
	own := r.Group
	r.Group = total.over(own)
	r.Provider, r.Model = cmp.Or(own.Provider, total.Provider), cmp.Or(own.Model, total.Model)
	r.Key, r.TraceID = total.Key, total.TraceID
}
