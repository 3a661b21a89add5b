package reduce

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// evidence is what two sightings have in common. The numbers are part of stored hashes. Joins are tried in this order.
type evidence uint8

const (
	byResend evidence = iota + 1
	byResponseID
	byRequestID
	bySpan
	byConversation
	byCounts
	byTrace
	byCallID
	byToolName
)

// Reach says where the other sightings with a key may be.
type Reach uint8

// The reaches.
const (
	// Local keys join sightings that have one record.Key.
	Local Reach = iota
	// Near keys join those whose Windows meet.
	Near
	// Far keys join those of any time.
	Far
)

// Key is some evidence, as a hash. The hashes of Near and Far keys are stored, so how they are made must not change.
type Key struct {
	Hash  uint64
	Reach Reach
	// Side, if it is not 0, is equal for sightings that cannot bear on each other through this key.
	Side uint32
	// Crowd is the most traces that may have a Far key. Past it, the key joins nothing.
	Crowd int
	// Proves is set on a Far key that no two things would have by chance.
	Proves bool

	by evidence
}

// The crowds bound the work that one new record can cause. A short response id that so many traces have is plainly reused.
const (
	// MaxCrowd is the largest.
	MaxCrowd     = 1024
	shortIDCrowd = 64
)

func newKey(by evidence, reach Reach, number uint64, texts ...string) Key {
	var room [128]byte
	text := binary.LittleEndian.AppendUint64(append(room[:0], byte(by), byte(reach)), number)
	for _, part := range texts {
		text = append(append(text, part...), 0)
	}
	return Key{Hash: xxhash.Sum64(text), Reach: reach, by: by}
}

func (o *Origin) localKey(by evidence, number uint64) Key {
	return newKey(by, Local, number, string(o.Key[:]))
}

// nearKey finds the sightings of other sources.
func (o *Origin) nearKey(by evidence, number uint64, texts ...string) Key {
	key := newKey(by, Near, number, texts...)
	for _, source := range o.sources {
		key.Side += source | 1
	}
	return key
}

func (o *Origin) resendKey() Key {
	key := newKey(byResend, Near, uint64(o.end))
	key.Side = 1
	if o.identified {
		key.Side = 2
	}
	return key
}

func farKey(by evidence, crowd int, proves bool, number uint64, texts ...string) Key {
	key := newKey(by, Far, number, texts...)
	key.Crowd, key.Proves = crowd, proves
	return key
}

// longestWindow bounds the time in which a sighting's Near keys are looked for.
const longestWindow = pcommon.Timestamp(24 * time.Hour)

// Window returns the time during which the sighting's Near keys hold.
func (o *Origin) Window() (from, to pcommon.Timestamp) {
	from = max(o.Time, o.end-min(o.end, longestWindow))
	return from - min(from, nearWindow/2), o.end + nearWindow/2
}

// Bears reports whether two sightings that have the key can bear on each other.
// All that have a Far key do, since together they decide whether it is crowded.
func Bears(a, b Sighting, key Key) bool {
	return key.Reach == Far || mayJoin(a, b, key)
}

func mayJoin(a, b Sighting, key Key) bool {
	x, y := a.Base(), b.Base()
	if key.Reach == Near {
		fromX, toX := x.Window()
		fromY, toY := y.Window()
		if fromX > toY || fromY > toX {
			return false
		}
	}
	return !x.tenant.Differs(y.tenant) && a.mayJoin(b, key.by)
}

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
func findLinks[T Sighting](all []T, knownCrowded map[uint64]bool) (links []link[T], crowded map[int][]Key) {
	var index []keyed
	var keys []Key
	crowded = map[int][]Key{}
	for i, s := range all {
		keys = s.AppendKeys(keys[:0])
		for _, key := range keys {
			if knownCrowded[key.Hash] {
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
		if size == 1 || same[0].side != 0 && !slices.ContainsFunc(same, func(k keyed) bool { return k.side != same[0].side }) {
			continue
		}
		keys = all[same[0].position].AppendKeys(keys[:0])
		key := keys[slices.IndexFunc(keys, func(k Key) bool { return k.Hash == same[0].hash })]
		if key.Reach != Far || !isCrowded(all, same, key) {
			links = appendLinks(links, all, same, key)
			continue
		}
		for _, k := range same {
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
