package settle

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// minuteKey is a Near key during one minute. Half of its hash is enough, since it only says which traces to read.
type minuteKey struct {
	minute int64
	hash   uint32
}

// minutesOf yields the Near key once for each minute in which it holds.
func minutesOf(s reduce.Sighting, key reduce.Key) iter.Seq[minuteKey] {
	return func(yield func(minuteKey) bool) {
		const length = pcommon.Timestamp(time.Minute)
		from, to := s.Base().Window()
		for minute := from / length; minute <= to/length; minute++ {
			if !yield(minuteKey{int64(minute), uint32(key.Hash)}) {
				return
			}
		}
	}
}

type sidedKey struct {
	minuteKey
	side uint32
}

// keyChanges is what a trace's new records do to the keys by which it is found.
type keyChanges struct {
	far, farGone []uint64
	near         []sidedKey
}

func compareNear(a, b sidedKey) int {
	return cmp.Or(cmp.Compare(a.minute, b.minute), cmp.Compare(a.hash, b.hash), cmp.Compare(a.side, b.side))
}

// keysOf returns each key once, in order.
func keysOf(sightings []reduce.Sighting) (far []uint64, near []sidedKey) {
	var room [16]reduce.Key
	for _, s := range sightings {
		for _, key := range s.AppendKeys(room[:0]) {
			switch key.Reach {
			case reduce.Far:
				far = append(far, key.Hash)
			case reduce.Near:
				for during := range minutesOf(s, key) {
					near = append(near, sidedKey{during, key.Side})
				}
			}
		}
	}
	slices.Sort(far)
	slices.SortFunc(near, compareNear)
	return slices.Compact(far), slices.Compact(near)
}

func compareKeys(before, now []reduce.Sighting) keyChanges {
	oldFar, oldNear := keysOf(before)
	far, near := keysOf(now)
	return keyChanges{
		far:     without(far, oldFar, cmp.Compare),
		farGone: without(oldFar, far, cmp.Compare),
		near:    without(near, oldNear, compareNear),
	}
}

func without[T any](values, sorted []T, compare func(a, b T) int) []T {
	if len(sorted) == 0 {
		return values
	}
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool {
		_, found := slices.BinarySearchFunc(sorted, value, compare)
		return found
	})
}

// writeKeys takes traces that have their ids.
func writeKeys(tx *sqlstore.Tx, traces []*trace) {
	var added, removed []sqlstore.FarKey
	postings := map[int64][]sqlstore.Posting{}
	for _, t := range traces {
		for _, hash := range t.keys.far {
			added = append(added, sqlstore.FarKey{Hash: hash, Trace: t.ID, Day: sqlstore.DayOf(t.Last)})
		}
		for _, hash := range t.keys.farGone {
			removed = append(removed, sqlstore.FarKey{Hash: hash, Trace: t.ID})
		}
		for _, key := range t.keys.near {
			postings[key.minute] = append(postings[key.minute], sqlstore.Posting{Hash: key.hash, Side: key.side, Trace: t.ID})
		}
	}
	tx.PutFarKeys(added, removed)
	tx.AddPostings(postings)
}
