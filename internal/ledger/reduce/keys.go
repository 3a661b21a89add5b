package reduce

import (
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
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
	// Side, if it is not 0, is equal for sightings that cannot bear on each other through this key. On a Far key it is 0 or 1.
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
// All that have a Far key do, unless all are on one side, since together they decide whether it is crowded.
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

// Minutes yields those in which the sighting's Near keys hold, counted from 1970.
func (o *Origin) Minutes(yield func(int64) bool) {
	const length = pcommon.Timestamp(time.Minute)
	from, to := o.Window()
	for minute := from / length; minute <= to/length && yield(int64(minute)); {
		minute++
	}
}

// MinuteKey is a Near key during one minute. Half of its hash is enough, since it only says which traces to read.
type MinuteKey struct {
	Minute int64
	Hash   uint32
}

// During returns the key in a minute.
func (k Key) During(minute int64) MinuteKey { return MinuteKey{minute, uint32(k.Hash)} }

// NearCrowd is the most traces that may have a Near key in one minute. Past it, the key joins only within a trace.
const NearCrowd = 256

// Crowds are the keys that too many traces have.
type Crowds struct {
	Far map[uint64]bool
	// Near is true for a key whose sightings are not all on one side, so that some join may have been missed.
	Near map[MinuteKey]bool
}

// Holders are the traces that have a Near key in one minute.
type Holders[ID comparable] struct {
	IDs map[ID]bool
	// IsMixed is set if they are not all on one side.
	IsMixed bool
	side    uint32
}

// Add notes a trace. It stops gathering once they are a crowd.
func (h *Holders[ID]) Add(id ID, side uint32) {
	if h.IDs == nil {
		h.IDs, h.side = map[ID]bool{}, side
	}
	if h.IsMixed = h.IsMixed || side == 0 || side != h.side; !h.IsCrowd() {
		h.IDs[id] = true
	}
}

// IsCrowd reports whether they are too many.
func (h *Holders[ID]) IsCrowd() bool { return len(h.IDs) > NearCrowd }
