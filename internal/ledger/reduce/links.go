package reduce

import (
	"cmp"
	"maps"
	"slices"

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

// findLinks takes sightings in order of time. It also returns those that have a crowded key, and that key.
func findLinks[T Sighting](all []T, known Crowds) (links []link[T], crowded map[int][]Key) {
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
	for size := 0; len(index) > 0; index = index[size:] {
		size = 1
		for size < len(index) && index[size].hash == index[0].hash {
			size++
		}
		same := index[:size]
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
			if !isOneSided(group) {
				links = appendLinks(links, all, group, key)
			}
		}
		for _, k := range missed {
			crowded[int(k.position)] = append(crowded[int(k.position)], key)
		}
	}
	return links, crowded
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

func appendLinks[T Sighting](links []link[T], all []T, same []keyed, key Key) []link[T] {
	for i, first := range same {
		earlier := all[first.position]
		for _, second := range same[i+1:] {
			later := all[second.position]
			if key.Reach != Far && later.Base().Time > earlier.Base().end+nearWindow {
				break
			}
			if (first.side == 0 || first.side != second.side) && mayJoin(earlier, later, key) {
				links = append(links, link[T]{earlier, later, key.by})
			}
		}
	}
	return links
}

func isOneSided(same []keyed) bool {
	return !slices.ContainsFunc(same, func(k keyed) bool { return k.side == 0 || k.side != same[0].side })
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
