package reduce

import (
	"cmp"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// link is two sightings that may be one thing. The earlier is first.
type link[T Sighting] struct {
	earlier, later T
	by             evidence
}

// keyed is a key of the sighting at some position.
type keyed struct {
	hash     uint64
	position int32
	side     uint32
}

// canLink reports whether the sides of two sightings let their key link them.
func (k keyed) canLink(other keyed) bool { return k.side == 0 || k.side != other.side }

// sharedKey is a key and the sightings that it may link, in order of time.
type sharedKey struct {
	Key
	holders []keyed
}

// findSharedKeys takes sightings in order of time. It also returns those that have a crowded key, and that key.
func findSharedKeys[T Sighting](all []T, known Crowds) (shared []sharedKey, crowded map[int][]Key) {
	var index []keyed
	var keys []Key
	crowded = map[int][]Key{}
	for i, s := range all {
		keys = s.AppendKeys(keys[:0])
		for _, key := range keys {
			if known.Far[key.Hash] {
				crowded[i] = append(crowded[i], key)
			} else {
				index = append(index, keyed{key.Hash, int32(i), key.Side})
			}
		}
	}
	slices.SortFunc(index, func(a, b keyed) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.position, b.position)) })
	index = slices.Compact(index)
	for len(index) > 0 {
		size := 1
		for size < len(index) && index[size].hash == index[0].hash {
			size++
		}
		same := index[:size]
		index = index[size:]
		if len(known.Near) == 0 && (size == 1 || isOneSided(same)) {
			continue
		}
		keys = all[same[0].position].AppendKeys(keys[:0])
		key := keys[slices.IndexFunc(keys, func(k Key) bool { return k.Hash == same[0].hash })]
		var groups [][]keyed
		var missed []keyed
		switch {
		case key.Reach == Far && isCrowded(all, same, key):
			missed = same
		case key.Reach == Near && (size > NearCrowd || len(known.Near) > 0):
			groups, missed = divideCrowd(all, same, key, known)
		default:
			groups = [][]keyed{same}
		}
		for _, group := range groups {
			if len(group) > 1 && !isOneSided(group) {
				shared = append(shared, sharedKey{key, slices.Clone(group)})
			}
		}
		for _, k := range missed {
			crowded[int(k.position)] = append(crowded[int(k.position)], key)
		}
	}
	return shared, crowded
}

func isCrowded[T Sighting](all []T, same []keyed, key Key) bool {
	if len(same) <= key.Crowd {
		return false
	}
	traces := map[record.Key]bool{}
	for _, k := range same {
		traces[all[k.position].Base().Key] = true
	}
	return len(traces) > key.Crowd
}

// findLinks pairs the holders of each key. Those of a Far key may be up to farWindow apart.
func findLinks[T Sighting](all []T, shared []sharedKey, farWindow pcommon.Timestamp) (links []link[T]) {
	for _, key := range shared {
		window := nearWindow
		if key.Reach == Far {
			window = farWindow
		}
		for i, first := range key.holders {
			earlier := all[first.position]
			for _, second := range key.holders[i+1:] {
				later := all[second.position]
				if later.Base().Time > earlier.Base().end+window {
					break
				}
				if first.canLink(second) && mayJoin(earlier, later, key.Key) {
					links = append(links, link[T]{earlier, later, key.by})
				}
			}
		}
	}
	return links
}

func isOneSided(same []keyed) bool {
	return !slices.ContainsFunc(same, func(k keyed) bool { return k.canLink(same[0]) })
}

// divideCrowd returns the groups within which a Near key links, and the sightings that may have missed a link.
// Those outside any crowd are one group, and those in a crowd one for each trace.
func divideCrowd[T Sighting](all []T, same []keyed, key Key, known Crowds) (groups [][]keyed, missed []keyed) {
	holders := map[int64]*Holders[record.Key]{}
	for i := 0; len(same) > NearCrowd && i < len(same); i++ {
		o := all[same[i].position].Base()
		for minute := range o.Minutes {
			holders[minute] = cmp.Or(holders[minute], &Holders[record.Key]{})
			holders[minute].Add(o.Key, same[i].side)
		}
	}
	var outside []keyed
	inCrowd := map[record.Key][]keyed{}
	for _, k := range same {
		o, isInCrowd, isMixed := all[k.position].Base(), false, false
		for minute := range o.Minutes {
			mixed, found := known.Near[key.During(minute)]
			if h := holders[minute]; h != nil && h.IsCrowd() {
				mixed, found = mixed || h.IsMixed, true
			}
			isInCrowd, isMixed = isInCrowd || found, isMixed || mixed
		}
		if isMixed {
			missed = append(missed, k)
		}
		if isInCrowd {
			inCrowd[o.Key] = append(inCrowd[o.Key], k)
		} else {
			outside = append(outside, k)
		}
	}
	return slices.AppendSeq([][]keyed{outside}, maps.Values(inCrowd)), missed
}
