package agentledgerconnector

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// separator is never part of a value, which is valid UTF-8.
const separator = "\xff"

// series identifies one stream of an instrument. An overflow series has no labels.
type series struct {
	labels, kinds string
	overflows     bool
}

func newSeries(labels, kinds []string) series {
	return series{labels: strings.Join(labels, separator), kinds: strings.Join(kinds, separator)}
}

func (s series) describe(attributes pcommon.Map, i *instrument) {
	for pair := range slices.Chunk(strings.Split(s.labels, separator), 2) {
		if len(pair) == 2 && pair[1] != "" {
			attributes.PutStr(pair[0], pair[1])
		}
	}
	for n, kind := range strings.Split(s.kinds, separator) {
		attributes.PutStr(i.kinds[n], kind)
	}
	if s.overflows {
		attributes.PutBool(overflow, true)
	}
}

// A series that has been idle this long gives its place to a new one.
const (
	idleAfter  = pcommon.Timestamp(24 * time.Hour)
	sweepEvery = pcommon.Timestamp(time.Minute)
)

// streams are the series of one instrument.
type streams struct {
	limit int
	// delay is how long a new series stays at zero. Prometheus counts no increase up to a series' first sample.
	delay    pcommon.Timestamp
	lastSent map[series]pcommon.Timestamp
	held     map[series]heldSum
	swept    pcommon.Timestamp
}

// heldSum is what a new series has counted while it stays at zero.
type heldSum struct {
	value int64
	until pcommon.Timestamp
}

func newStreams(config *Config) *streams {
	return &streams{
		limit: config.CardinalityLimit, delay: pcommon.Timestamp(config.NewSeriesDelay),
		lastSent: map[series]pcommon.Timestamp{}, held: map[series]heldSum{},
	}
}

// delta is a data point. It sends value, and keeps back withheld.
type delta struct {
	series
	start, end      pcommon.Timestamp
	value, withheld int64
}

// stamp gives each sum its series and its interval.
func (s *streams) stamp(sums map[series]int64, now pcommon.Timestamp) []delta {
	if len(s.lastSent) >= s.limit && now > s.swept+sweepEvery {
		maps.DeleteFunc(s.lastSent, func(_ series, last pcommon.Timestamp) bool { return now > last+idleAfter })
		s.swept = now
	}
	var stamped []delta
	position := map[series]int{}
	for _, id := range slices.SortedFunc(maps.Keys(sums), compareSeries) {
		value := sums[id]
		id = s.place(id)
		if _, started := position[id]; !started {
			// An idle series counts as new, since the exporter may have expired it.
			if last, known := s.lastSent[id]; s.delay > 0 && (!known || now > last+idleAfter) {
				s.held[id] = heldSum{value: s.held[id].value, until: now + s.delay}
			}
			position[id] = len(stamped)
			stamped = append(stamped, s.next(id, now))
		}
		if _, isHeld := s.held[id]; isHeld {
			stamped[position[id]].withheld += value
		} else {
			stamped[position[id]].value += value
		}
	}
	return stamped
}

// place returns the series itself if there is room for it, or else its overflow series.
func (s *streams) place(id series) series {
	if _, known := s.lastSent[id]; known || len(s.lastSent) < s.limit {
		return id
	}
	id = series{kinds: id.kinds, overflows: true}
	// Kinds are the processor's words. Spans that did not come through it could hold any.
	if _, known := s.lastSent[id]; !known && len(s.lastSent) >= s.limit+maxOverflowSeries {
		id.kinds = ""
	}
	return id
}

// next returns an empty delta that starts where the series' last one ended.
func (s *streams) next(id series, now pcommon.Timestamp) delta {
	start := cmp.Or(s.lastSent[id], now-1)
	s.lastSent[id] = max(now, start+1)
	return delta{series: id, start: start, end: s.lastSent[id]}
}

// keep notes what the deltas withheld. It is not called for a batch that will come again.
func (s *streams) keep(sent []delta) {
	for _, d := range sent {
		if sum, isHeld := s.held[d.series]; isHeld {
			sum.value += d.withheld
			s.held[d.series] = sum
		}
	}
}

// due returns the held sums whose delay ends by a time. They stay held until release.
func (s *streams) due(by, now pcommon.Timestamp) (due []delta) {
	for id, sum := range s.held {
		if sum.until <= by {
			d := s.next(id, now)
			d.value = sum.value
			due = append(due, d)
		}
	}
	return due
}

func (s *streams) release(sent []delta) {
	for _, d := range sent {
		delete(s.held, d.series)
	}
}

// maxOverflowSeries is more than any instrument has combinations of kinds.
const maxOverflowSeries = 64

func compareSeries(a, b series) int {
	return cmp.Or(cmp.Compare(a.labels, b.labels), cmp.Compare(a.kinds, b.kinds))
}
