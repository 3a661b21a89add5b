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
	lastSent map[series]pcommon.Timestamp
	swept    pcommon.Timestamp
}

type delta struct {
	series
	start, end pcommon.Timestamp
	value      int64
}

// stamp gives each sum its series and its interval, which starts where the series' last one ended.
func (s *streams) stamp(sums map[series]int64, limit int, now pcommon.Timestamp) []delta {
	if len(s.lastSent) >= limit && now > s.swept+sweepEvery {
		maps.DeleteFunc(s.lastSent, func(_ series, last pcommon.Timestamp) bool { return now > last+idleAfter })
		s.swept = now
	}
	var stamped []delta
	position := map[series]int{}
	for _, id := range slices.SortedFunc(maps.Keys(sums), compareSeries) {
		value := sums[id]
		if _, known := s.lastSent[id]; !known && len(s.lastSent) >= limit {
			id = series{kinds: id.kinds, overflows: true}
			// Kinds are the processor's words. Spans that did not come through it could hold any.
			if _, known := s.lastSent[id]; !known && len(s.lastSent) >= limit+maxOverflowSeries {
				id.kinds = ""
			}
		}
		if _, started := position[id]; !started {
			start := cmp.Or(s.lastSent[id], now-1)
			s.lastSent[id], position[id] = max(now, start+1), len(stamped)
			stamped = append(stamped, delta{series: id, start: start, end: s.lastSent[id]})
		}
		stamped[position[id]].value += value
	}
	return stamped
}

// maxOverflowSeries is more than any instrument has combinations of kinds.
const maxOverflowSeries = 64

func compareSeries(a, b series) int {
	return cmp.Or(cmp.Compare(a.labels, b.labels), cmp.Compare(a.kinds, b.kinds))
}
