package history

import (
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// entryOverhead is the memory that a history takes beside its facts.
const entryOverhead = 208

// Limits bound a Cache.
type Limits struct {
	// TTL is how long a history is kept after its trace's last release.
	TTL time.Duration
	// TraceBytes bounds the facts of one trace, and NonGenAIBytes all histories with no GenAI span.
	TraceBytes, NonGenAIBytes int
}

// Cache holds the histories of released traces. It is not safe for concurrent use.
type Cache struct {
	limits                  Limits
	entries                 map[tenant.Trace]*entry
	whole, shrunk, nonGenAI queue
}

type entry struct {
	key tenant.Trace
	History
	// expires is in Unix nanoseconds.
	expires      int64
	older, newer *entry
}

func (e *entry) bytes() int { return entryOverhead + e.History.bytes() }

// queue links entries by age. container/list would add 48 bytes to each, for late_span_ttl.
type queue struct {
	oldest, newest *entry
	bytes          int
}

func (q *queue) push(e *entry) {
	if e.older = q.newest; q.newest == nil {
		q.oldest = e
	} else {
		q.newest.newer = e
	}
	q.newest, q.bytes = e, q.bytes+e.bytes()
}

func (q *queue) remove(e *entry) {
	if e.older == nil {
		q.oldest = e.newer
	} else {
		e.older.newer = e.newer
	}
	if e.newer == nil {
		q.newest = e.older
	} else {
		e.newer.older = e.older
	}
	q.bytes -= e.bytes()
}

// NewCache returns an empty cache.
func NewCache(limits Limits) *Cache {
	return &Cache{limits: limits, entries: map[tenant.Trace]*entry{}}
}

// Bytes returns the memory that the cache takes.
func (c *Cache) Bytes() int { return c.whole.bytes + c.shrunk.bytes + c.nonGenAI.bytes }

// Get returns the zero history for a trace that the cache does not have.
func (c *Cache) Get(key tenant.Trace) History {
	if e := c.entries[key]; e != nil {
		return e.History
	}
	return History{}
}

// Put replaces a trace's history after a release at the time.
func (c *Cache) Put(key tenant.Trace, h History, released time.Time) {
	// Spans with no trace id need not be one trace.
	if key.ID.IsEmpty() || c.limits.TTL == 0 {
		return
	}
	if h.Len() > c.limits.TraceBytes {
		h = h.Shrunk()
	}
	c.put(key, h, released.Add(c.limits.TTL).UnixNano())
	c.shedNonGenAI(c.limits.NonGenAIBytes)
}

func (c *Cache) put(key tenant.Trace, h History, expires int64) {
	if earlier := c.entries[key]; earlier != nil {
		c.remove(earlier)
	}
	e := &entry{key: key, History: h, expires: expires}
	c.entries[key] = e
	c.queueOf(e).push(e)
}

func (c *Cache) queueOf(e *entry) *queue {
	switch {
	case !e.GenAI:
		return &c.nonGenAI
	case e.Len() == 0:
		return &c.shrunk
	}
	return &c.whole
}

func (c *Cache) remove(e *entry) {
	c.queueOf(e).remove(e)
	delete(c.entries, e.key)
}

// Expire removes the histories that are past their time.
func (c *Cache) Expire(now time.Time) {
	for _, q := range [...]*queue{&c.whole, &c.shrunk, &c.nonGenAI} {
		for q.oldest != nil && q.oldest.expires <= now.UnixNano() {
			c.remove(q.oldest)
		}
	}
}

func (c *Cache) shedNonGenAI(target int) {
	for c.nonGenAI.bytes > max(0, target) {
		c.remove(c.nonGenAI.oldest)
	}
}

// Shed brings the cache down to the target. Histories with no GenAI span go first. Then
// the oldest are shrunk, and shrunk ones are removed once they take over half of the target.
func (c *Cache) Shed(target int) {
	c.shedNonGenAI(target - c.whole.bytes - c.shrunk.bytes)
	for c.Bytes() > target {
		if c.shrunk.bytes > target/2 {
			c.remove(c.shrunk.oldest)
		} else {
			e := c.whole.oldest
			c.put(e.key, e.Shrunk(), e.expires)
		}
	}
}
