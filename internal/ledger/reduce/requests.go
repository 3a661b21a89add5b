package reduce

import (
	"context"
	"encoding/binary"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Requests visits each request of the source once, in no stated order.
func Requests(ctx context.Context, source Source, visit func(*Request) error) error {
	j := requestJoiner{visit: visit}
	if err := sorted(ctx, source.requestsByTime, func(item string) error { return j.add(readRequest(item)) }); err != nil {
		return err
	}
	return j.window.release(endOfTime, j.leave)
}

func readRequest(item string) *Request {
	r := new(Request)
	r.fields(reading(item))
	return r
}

// RequestsByTrace is Requests with those of each trace together, which takes one more sort.
func RequestsByTrace(ctx context.Context, source Source, visit func(*Request) error) error {
	return sorted(ctx, func(ctx context.Context, add func(string)) error {
		var c codec
		var position uint64 // It keeps equal requests from being taken for repeats.
		return Requests(ctx, source, func(r *Request) error {
			position++
			c.bytes(r.TraceID[:])
			number(&c, &position)
			r.fields(&c)
			add(c.take())
			return ctx.Err()
		})
	}, func(item string) error {
		r, c := new(Request), reading(item)
		c.bytes(r.TraceID[:])
		number(c, new(uint64))
		r.fields(c)
		return visit(r)
	})
}

// requestsByTime adds the source's requests, having joined those with one response id.
func (s *Source) requestsByTime(ctx context.Context, add func(string)) error {
	responses := responseJoiner{done: add}
	err := sorted(ctx, func(ctx context.Context, addByResponse func(string)) error {
		return s.walk(ctx, func() visitor {
			var c codec
			return requestFinder(func(r *Request) {
				to := add
				if r.responseID != "" {
					c.texts(&r.responseID, &r.Tenant)
					to = addByResponse
				}
				r.fields(&c)
				to(c.take())
			})
		})
	}, func(item string) error {
		c := reading(item)
		c.texts(new(string), new(string))
		responses.add(item[:len(item)-len(c.unread)], c.unread)
		return nil
	})
	responses.flush()
	return err
}

// responseJoiner takes requests in order of response id, and then of time.
type responseJoiner struct {
	// key is the response id and the tenant. While only one request has it, that one is left encoded.
	key, only string
	same      []response
	out       codec
	done      func(encoded string)
}

// response is a request, and when it was last recorded.
type response struct {
	*Request
	last pcommon.Timestamp
}

// reusedID matches Ollama's ids, of which there are only a thousand.
var reusedID = regexp.MustCompile(`^(chat)?cmpl-\d{1,3}$`)

func (j *responseJoiner) add(key, encoded string) {
	if key != j.key || len(j.same) == maxNeighbours {
		j.flush()
		j.key, j.only = key, encoded
		return
	}
	if j.only != "" {
		j.join(readRequest(j.only))
		j.only = ""
	}
	j.join(readRequest(encoded))
}

func (j *responseJoiner) join(r *Request) {
	for i := range j.same {
		earlier := &j.same[i]
		switch together := earlier.overlaps(&r.Origin); {
		case !together && (r.Time > earlier.last+pcommon.Timestamp(ResponseReach) || reusedID.MatchString(r.responseID)):
		case earlier.contradicts(r) && (!together || earlier.sharesWitness(&r.Origin)):
			// Some servers give every response one id.
			r.Doubtful = r.Doubtful || together
		default:
			end := earlier.end
			if earlier.absorb(r); !together {
				earlier.end = end // Fetching it again took no time at the model.
			}
			earlier.last = r.end
			return
		}
	}
	j.same = append(j.same, response{r, r.end})
}

func (j *responseJoiner) flush() {
	if j.only != "" {
		j.done(j.only)
	}
	for _, r := range j.same {
		r.fields(&j.out)
		j.done(j.out.take())
	}
	j.only, j.same = "", j.same[:0]
}

// requestJoiner takes requests in order of time, and joins those that have no response id in common.
type requestJoiner struct {
	window window[Request]
	visit  func(*Request) error
}

func (j *requestJoiner) add(r *Request) error {
	if err := j.window.release(r.Time, j.leave); err != nil {
		return err
	}
	keys := r.keys()
	if r.IsSum {
		// It leaves after all the requests during it.
		j.window.add(r, r.end+2*pcommon.Timestamp(logReach), keys)
		return nil
	}
	var best *held[Request]
	for _, k := range keys {
		for _, h := range j.window.byKey[k] {
			if other := h.item; !other.IsSum && !other.sharesWitness(&r.Origin) && r.isShownBy(other, k.by) &&
				(best == nil || r.distance(&other.Origin) < r.distance(&best.item.Origin)) {
				best = h
			}
		}
		if best == nil {
			continue
		}
		if k.by == byCounts && best.item.Service != r.Service {
			r.Doubtful = true // A proxy's record of the request would look so, and so would a coincidence.
			break
		}
		best.item.absorb(r)
		j.window.update(best, best.item.end+pcommon.Timestamp(logReach), keys)
		return nil
	}
	j.window.add(r, r.end+pcommon.Timestamp(logReach), keys)
	return nil
}

// keys go from the strongest evidence to the weakest.
func (r *Request) keys() []key {
	keys := make([]key, 0, 3)
	if r.IsSum {
		return append(keys, r.sumKeys()...)
	}
	if r.requestID != "" {
		keys = append(keys, key{by: byID, tenant: r.Tenant, text: r.requestID})
	}
	if !r.span.IsEmpty() {
		keys = append(keys, key{by: bySpan, tenant: r.Tenant, number: binary.BigEndian.Uint64(r.span[:]) ^ binary.BigEndian.Uint64(r.TraceID[8:])})
	}
	if r.conversation != 0 {
		keys = append(keys, key{by: byConversation, tenant: r.Tenant, number: uint64(r.conversation)})
	}
	if r.Tokens.Any() {
		keys = append(keys, key{by: byCounts, tenant: r.Tenant, number: uint64(r.Tokens[usage.Output])})
		if apart := r.Tokens[usage.Output] - r.Tokens[usage.Reasoning]; apart != r.Tokens[usage.Output] {
			keys = append(keys, key{by: byCounts, tenant: r.Tenant, number: uint64(apart)})
		}
	}
	return keys
}

// sumKeys find the sums that a request may be part of.
func (r *Request) sumKeys() []key {
	keys := []key{{by: byTrace, tenant: r.Tenant, text: string(r.TraceID[:])}}
	if r.conversation != 0 {
		keys = append(keys, key{by: byTrace, tenant: r.Tenant, number: uint64(r.conversation)})
	}
	return keys
}

// isShownBy reports whether another witness's record, which has the evidence in common, is of the same request.
func (r *Request) isShownBy(other *Request, by evidence) bool {
	// The spans of one trace have been compared already, and with more knowledge.
	if r.sharesTrace(&other.Origin) && !r.onlyInLogs() && !other.onlyInLogs() || differ(r.requestID, other.requestID) {
		return false
	}
	if by == byID {
		return true
	}
	if differ(r.responseID, other.responseID) {
		return false
	}
	uncounted := r.Tokens.Any() != other.Tokens.Any() && r.overlaps(&other.Origin)
	switch by {
	case bySpan:
		// Two log events may only be in the same enclosing span.
		return r.sharesTrace(&other.Origin) && (r.onlyInLogs() != other.onlyInLogs() && !r.contradicts(other) || r.agreesWith(other) && r.overlaps(&other.Origin))
	case byConversation:
		return (r.agreesWith(other) || uncounted) && !differ(provider.Maker(r.Model), provider.Maker(other.Model))
	}
	// Equal counts are never enough. One record must also lie within the other, and name the same model.
	within := other.end+clockNoise >= r.end && r.Time <= other.end || r.Time <= other.Time+clockNoise && r.end >= other.end
	return within && r.agreesWith(other) && r.Model != "" && sameModel(r.Model, other.Model) && !differ(r.conversation, other.conversation)
}

// sameModel allows for a provider in front of a name, and a date after it.
func sameModel(a, b string) bool {
	return b != "" && (strings.Contains(a, b) || strings.Contains(b, a))
}

func (j *requestJoiner) leave(r *Request) error {
	if !r.IsSum {
		j.explain(r)
		return j.visit(r)
	}
	if r.Tokens.Any() && r.agreesWith(&Request{Tokens: r.elsewhere, stated: [2]int64{-1, -1}}) {
		return nil
	}
	if r.explained.Any() {
		// Some emitters leave the cache, or sub-agents, out of a total. More than the logs show means that some are lost.
		for c := range r.Tokens {
			r.Tokens[c] = max(0, r.Tokens[c]-r.explained[c])
		}
		if r.Tokens.Clip(); !r.Tokens.Any() {
			return nil
		}
		r.Doubtful = true
	}
	return j.visit(r)
}

// explain counts a request towards the sums that were running at its time.
func (j *requestJoiner) explain(r *Request) {
	if r.conversation == 0 && !r.onlyInLogs() {
		return
	}
	var best *Request
	for _, k := range r.sumKeys() {
		for _, h := range j.window.byKey[k] {
			sum := h.item
			related := sum.sharesConversation(&r.Origin) || sum.sharesTrace(&r.Origin) && !differ(sum.conversation, r.conversation)
			// A sum has had the spans of its own trace taken off.
			if related && (r.onlyInLogs() || !sum.sharesTrace(&r.Origin)) && sum.Time <= r.end && r.end <= sum.end+clockNoise && (best == nil || sum.Time > best.Time) {
				best = sum
			}
		}
	}
	switch {
	case best == nil:
	case r.onlyInLogs():
		best.explained.Add(r.Tokens)
		// Only spans inherit, so the request is charged as its agent would have been.
		owner := best.Origin
		owner.Time, owner.end, owner.witnesses = r.Time, r.end, nil
		r.Origin.absorb(&owner)
	default:
		best.elsewhere.Add(r.Tokens)
	}
}
