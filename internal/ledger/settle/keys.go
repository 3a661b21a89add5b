package settle

import (
	"cmp"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

type sidedKey struct {
	reduce.MinuteKey
	side uint32
}

// keyChanges is what a trace's new records do to the keys by which it is found.
type keyChanges struct {
	far, farGone []sqlstore.FarKey
	near         []sidedKey
}

func compareFar(a, b sqlstore.FarKey) int {
	return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Side, b.Side))
}

func compareNear(a, b sidedKey) int {
	return cmp.Or(cmp.Compare(a.Minute, b.Minute), cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.side, b.side))
}

// keysOf returns each key once, in order.
func keysOf(sightings []reduce.Sighting) (far []sqlstore.FarKey, near []sidedKey) {
	var room [16]reduce.Key
	for _, s := range sightings {
		for _, key := range s.AppendKeys(room[:0]) {
			switch key.Reach {
			case reduce.Far:
				far = append(far, sqlstore.FarKey{Hash: key.Hash, Side: key.Side})
			case reduce.Near:
				for minute := range s.Base().Minutes {
					near = append(near, sidedKey{key.During(minute), key.Side})
				}
			}
		}
	}
	slices.SortFunc(far, compareFar)
	slices.SortFunc(near, compareNear)
	return slices.Compact(far), slices.Compact(near)
}

func compareKeys(before, now []reduce.Sighting) keyChanges {
	oldFar, oldNear := keysOf(before)
	far, near := keysOf(now)
	return keyChanges{
		far:     without(far, oldFar, compareFar),
		farGone: without(oldFar, far, compareFar),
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
		for _, key := range t.keys.far {
			key.Trace, key.Day = t.ID, sqlstore.DayOf(t.Last)
			added = append(added, key)
		}
		for _, key := range t.keys.farGone {
			key.Trace = t.ID
			removed = append(removed, key)
		}
		for _, key := range t.keys.near {
			postings[key.Minute] = append(postings[key.Minute], sqlstore.Posting{Hash: key.Hash, Side: key.side, Trace: t.ID})
		}
	}
	tx.PutFarKeys(added, removed)
	tx.AddPostings(postings)
}
