package reduce

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// Calls visits each of the source's calls that is wanted, in order of request.
func Calls(ctx context.Context, source Source, wanted func(*Call) bool, visit func(*Call) error) error {
	return sorted(ctx, func(ctx context.Context, add func(string)) error {
		var out codec
		j := callJoiner{leave: func(call *Call) error {
			if (!call.ignored || call.Outcome == facts.Rejected || call.Attempts > 0) && wanted(call) {
				call.fields(&out)
				add(out.take())
			}
			return nil
		}}
		if err := sorted(ctx, source.callsByTime, func(item string) error { return j.add(readCall(item)) }); err != nil {
			return err
		}
		return j.window.release(endOfTime, j.leave)
	}, func(item string) error { return visit(readCall(item)) })
}

// ReachOfCalls returns how far from the records of some traces others may be that bear on their calls.
// around gives all the records that are within a reach of them.
func ReachOfCalls(ctx context.Context, traces Source, around func(time.Duration) Source) (time.Duration, error) {
	var far atomic.Bool
	var failed sync.Map
	finder := callFinder(func(c *Call) {
		// It may be an answer, or await one.
		if !c.requested || c.open {
			far.Store(true)
		}
		if c.Failed {
			failed.Store(c.TraceID, true)
		}
	})
	err := traces.walk(ctx, func() visitor { return finder })
	if err == nil && !far.Load() {
		// A call that another trace has tried again may go on for any time.
		err = Calls(ctx, around(resultReach), func(c *Call) bool {
			_, isOurs := failed.Load(c.TraceID)
			return isOurs && !c.AnswerTraceID.IsEmpty()
		}, func(*Call) error {
			far.Store(true)
			return nil
		})
	}
	if far.Load() {
		return AnswerReach, err
	}
	return resultReach, err
}

func readCall(item string) *Call {
	call := new(Call)
	call.fields(reading(item))
	return call
}

func (s *Source) callsByTime(ctx context.Context, add func(string)) error {
	return s.walk(ctx, func() visitor {
		var c codec
		return callFinder(func(call *Call) {
			call.fields(&c)
			add(c.take())
		})
	})
}

// callJoiner takes calls and results in order of time.
type callJoiner struct {
	window window[Call]
	leave  func(*Call) error
}

func (j *callJoiner) add(c *Call) error {
	if err := j.window.release(c.Time, j.leave); err != nil {
		return err
	}
	var h *held[Call]
	if c.isResult {
		h = j.joinResult(c)
	} else if h = j.joinWitness(c); h == nil && !c.requested {
		h = j.joinAnswer(c)
	}
	if h != nil {
		j.window.update(h, h.item.until(), h.item.keys())
	} else if !c.isResult {
		j.window.add(c, c.until(), c.keys())
	}
	return nil
}

// resultReach is how long after a paused call has run its result may still show that it was denied.
const resultReach = time.Hour

func (c *Call) until() pcommon.Timestamp {
	reach := logReach
	if c.open {
		reach = AnswerReach
	} else if !c.AnswerTraceID.IsEmpty() {
		reach = resultReach
	}
	return c.end + pcommon.Timestamp(reach)
}

func (c *Call) keys() []key {
	var keys []key
	if c.ID != "" {
		keys = c.keysOf(byID, c.ID)
	}
	// Those that wait have a key of their own, so that other calls to their tool do not crowd them out.
	if c.paused {
		keys = append(keys, c.keysOf(byName, c.Name)...)
	}
	if c.conversation != 0 {
		keys = append(keys, key{by: byConversation, tenant: c.Tenant, number: uint64(c.conversation)})
	}
	return keys
}

// keysOf has the conversation first, since some models give every call the same id.
func (c *Call) keysOf(by evidence, text string) []key {
	anywhere := key{by: by, tenant: c.Tenant, text: text}
	if c.conversation == 0 {
		return []key{anywhere}
	}
	return []key{{by, c.Tenant, text, uint64(c.conversation)}, anywhere}
}

// find returns the held calls under the keys that fit, in order of time.
func (j *callJoiner) find(c *Call, keys []key, fits func(*Call) bool) (found []*held[Call]) {
	for _, k := range keys {
		for _, h := range j.window.byKey[k] {
			other := h.item
			if fits(other) && !differ(other.conversation, c.conversation) && !slices.Contains(found, h) &&
				(c.Name == "" || other.Name == "" || model.SameTool(c.Name, other.Name)) {
				found = append(found, h)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b *held[Call]) int { return cmp.Compare(a.item.Time, b.item.Time) })
	return found
}

// joinWitness joins a log event with a span, or with another event, of the same call.
func (j *callJoiner) joinWitness(c *Call) *held[Call] {
	isOther := func(other *Call) bool {
		return !other.sharesWitness(&c.Origin) && (other.sharesConversation(&c.Origin) || other.sharesTrace(&c.Origin))
	}
	var found []*held[Call]
	if c.ID != "" {
		found = j.find(c, c.keysOf(byID, c.ID), isOther)
	}
	if len(found) == 0 && c.conversation != 0 {
		found = j.find(c, []key{{by: byConversation, tenant: c.Tenant, number: uint64(c.conversation)}}, func(other *Call) bool {
			return (c.ID == "" || other.ID == "") && isOther(other) && other.overlaps(&c.Origin)
		})
	}
	if len(found) == 0 {
		return nil
	}
	h := slices.MinFunc(found, func(a, b *held[Call]) int {
		// Parallel calls with no id end at about one time, but may differ in how.
		return cmp.Or(cmp.Compare(c.unlike(a.item), c.unlike(b.item)), cmp.Compare(c.distance(&a.item.Origin), c.distance(&b.item.Origin)))
	})
	h.item.absorb(c)
	return h
}

func (c *Call) unlike(other *Call) int {
	if c.Failed == other.Failed && c.Outcome == other.Outcome {
		return 0
	}
	return 1
}

// certainty orders the outcomes that two witnesses give. A span may show a denial only as a failure.
var certainty = []facts.Outcome{facts.Unresolved, facts.Unknown, facts.Expired, facts.Executed, facts.Cancelled, facts.Rejected}

// absorb takes in another witness's record of the same call.
func (c *Call) absorb(other *Call) {
	if slices.Index(certainty, other.Outcome) > slices.Index(certainty, c.Outcome) {
		c.Outcome = other.Outcome
	}
	if c.Failed, c.Attempts = c.Failed || other.Failed, max(c.Attempts, other.Attempts); c.Outcome == facts.Rejected {
		c.Failed, c.Attempts = false, 0
	}
	c.ID, c.Name, c.requested = cmp.Or(c.ID, other.ID), cmp.Or(c.Name, other.Name), c.requested || other.requested
	c.open, c.ignored = c.open && other.open, c.ignored && other.ignored
	c.Origin.absorb(&other.Origin)
}

// joinAnswer joins a call that has no request with the one of another trace that awaits it.
func (j *callJoiner) joinAnswer(c *Call) *held[Call] {
	awaits := func(other *Call) bool {
		retried := other.Failed && other.sharesConversation(&c.Origin) && !c.onlyInLogs()
		return (other.open || retried) && !other.sharesTrace(&c.Origin) && other.AnswerTraceID != c.TraceID || other.open && c.TraceID.IsEmpty()
	}
	ids := c.resultIDs
	if c.ID != "" {
		ids = []string{c.ID}
	}
	var found []*held[Call]
	for _, id := range ids {
		if found = j.find(c, c.keysOf(byID, id), awaits); len(found) > 0 {
			break
		}
	}
	if len(found) == 0 && c.resumed {
		found = j.find(c, c.keysOf(byName, c.Name), func(other *Call) bool {
			return awaits(other) && (len(ids) == 0 || other.ID == "") && (other.sharesConversation(&c.Origin) || other.Service == c.Service)
		})
	}
	h := choose(c, found)
	if h != nil {
		waiting := h.item
		waiting.answer(c)
		waiting.ID, waiting.Attempts, waiting.Failed = cmp.Or(waiting.ID, c.ID), waiting.Attempts+c.Attempts, c.Failed
	}
	return h
}

// choose takes the latest of the calls that an answer fits best, and doubts it if another fits as well.
func choose(answer *Call, found []*held[Call]) *held[Call] {
	for _, better := range [...]func(*Call) bool{
		func(c *Call) bool { return c.sharesTrace(&answer.Origin) },
		func(c *Call) bool { return c.sharesConversation(&answer.Origin) },
		func(c *Call) bool { return c.Service == answer.Service && c.Dimensions == answer.Dimensions },
	} {
		if slices.ContainsFunc(found, func(h *held[Call]) bool { return better(h.item) }) {
			found = slices.DeleteFunc(found, func(h *held[Call]) bool { return !better(h.item) })
		}
	}
	if len(found) == 0 {
		return nil
	}
	for _, h := range found {
		h.item.Doubtful = h.item.Doubtful || len(found) > 1
	}
	return found[len(found)-1]
}

func (c *Call) answer(from *Call) {
	c.Outcome, c.open, c.end = from.Outcome, from.Outcome == facts.Unresolved, max(c.end, from.end)
	if c.conversation = cmp.Or(c.conversation, from.conversation); from.TraceID != c.TraceID {
		c.AnswerTraceID = from.TraceID
	}
}

// joinResult gives a waiting call the outcome that its result shows.
func (j *callJoiner) joinResult(result *Call) *held[Call] {
	keys := result.keysOf(byID, result.ID)
	if ran := j.find(result, keys, func(c *Call) bool {
		return !c.open && (c.AnswerTraceID == result.TraceID || c.sharesTrace(&result.Origin))
	}); len(ran) > 0 {
		// A tool that asks for approval itself runs again, only to return the denial.
		if c := ran[len(ran)-1].item; c.paused && c.AnswerTraceID == result.TraceID && result.Outcome == facts.Rejected {
			c.Outcome, c.Failed, c.Attempts = facts.Rejected, false, 0
		}
		return nil
	}
	h := choose(result, j.find(result, keys, func(c *Call) bool {
		// A result in the trace that made the request was given before it, unless it follows the whole model call.
		return c.open && c.end < result.Time && (c.Outcome == facts.Unresolved || result.Outcome == facts.Rejected && !c.sharesTrace(&result.Origin))
	}))
	if h == nil {
		return nil
	}
	// Some frameworks carry out a denial by cancelling the call that waited for it.
	if h.item.answer(result); h.item.paused && result.Outcome == facts.Cancelled {
		h.item.Outcome = facts.Rejected
	}
	return h
}
