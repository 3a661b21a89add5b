package sqlstore

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
)

// FarKey says that a trace has a key which holds at any distance in time.
type FarKey struct {
	Hash  uint64
	Side  uint32
	Trace int64
	Day   int64
}

// FarSearch says which holders of a key are wanted.
type FarSearch struct {
	// Limit is the most that are of any use.
	Limit int
	// IfSideless wants none unless one of them is on side 0.
	IfSideless bool
}

// FarKeys returns the traces that have each of the hashes. For one that has more than its limit, it has nil.
func (tx *Tx) FarKeys(sought map[uint64]FarSearch) map[uint64][]int64 {
	wanted := make([]int64, 0, len(sought))
	for hash := range sought {
		wanted = append(wanted, int64(hash))
	}
	// Nearly all are new. The rest are read one at a time, since a few may have millions of traces.
	var probe *statement
	if tx.postgres {
		probe = tx.build("SELECT value FROM unnest(?::bigint[]) value", wanted)
	} else {
		slices.Sort(wanted)
		encoded, _ := json.Marshal(wanted) // Numbers cannot fail.
		probe = tx.build("SELECT value FROM json_each(?)", string(encoded))
	}
	found := map[uint64][]int64{}
	for _, hash := range tx.ids(probe.add(" WHERE EXISTS (SELECT 1 FROM agent_ledger_far_keys WHERE hash = value)")) {
		const holders = "SELECT trace FROM agent_ledger_far_keys WHERE hash = ?"
		var beyond int64
		if sought[uint64(hash)].IfSideless && !tx.scan(tx.build(holders+" AND side = 0 LIMIT 1", hash), &beyond) {
			continue
		}
		if found[uint64(hash)] = nil; !tx.scan(tx.build(holders+" LIMIT 1 OFFSET ?", hash, sought[uint64(hash)].Limit), &beyond) {
			found[uint64(hash)] = tx.ids(tx.build(holders, hash))
		}
	}
	return found
}

// PutFarKeys adds some keys, and removes others.
func (tx *Tx) PutFarKeys(added, removed []FarKey) {
	for _, key := range removed {
		tx.exec("DELETE FROM agent_ledger_far_keys WHERE hash = $1 AND side = $2 AND trace = $3", int64(key.Hash), int64(key.Side), key.Trace)
	}
	slices.SortFunc(added, func(a, b FarKey) int { return cmp.Compare(int64(a.Hash), int64(b.Hash)) })
	tx.insert("agent_ledger_far_keys", "hash, side, trace, day", "ON CONFLICT DO NOTHING", len(added), func(values []any, i int) []any {
		return append(values, int64(added[i].Hash), int64(added[i].Side), added[i].Trace, added[i].Day)
	})
}

// Posting says that a trace has a key which holds during one minute. Postings are only ever added, so one may be out of date.
type Posting struct {
	Hash, Side uint32
	Trace      int64
}

// Postings yields those of the minutes.
func (tx *Tx) Postings(minutes []int64) iter.Seq2[int64, Posting] {
	return func(yield func(int64, Posting) bool) {
		var minute int64
		var packed []byte
		for range tx.query(in(tx.build("SELECT minute, postings FROM agent_ledger_near_keys WHERE minute"), minutes), &minute, &packed) {
			for len(packed) > 8 {
				trace, size := binary.Uvarint(packed[8:])
				if size <= 0 || !yield(minute, Posting{binary.LittleEndian.Uint32(packed), binary.LittleEndian.Uint32(packed[4:]), int64(trace)}) {
					break
				}
				packed = packed[8+size:]
			}
		}
	}
}

// AddPostings adds one row for each minute, which costs far less than one for each key.
func (tx *Tx) AddPostings(byMinute map[int64][]Posting) {
	minutes := slices.Sorted(maps.Keys(byMinute))
	tx.insert("agent_ledger_near_keys", "minute, postings", "", len(minutes), func(values []any, i int) []any {
		var packed []byte
		for _, p := range byMinute[minutes[i]] {
			packed = binary.LittleEndian.AppendUint32(packed, p.Hash)
			packed = binary.LittleEndian.AppendUint32(packed, p.Side)
			packed = binary.AppendUvarint(packed, uint64(p.Trace))
		}
		return append(values, minutes[i], packed)
	})
}

// KeyParts is how many steps it takes to look through all far keys.
const KeyParts = 64

// DeleteKeys deletes, in one of KeyParts, the keys from before a day whose traces are gone.
func (tx *Tx) DeleteKeys(part int, beforeDay int64) {
	from := int64(uint64(part) << 58)
	tx.exec(`DELETE FROM agent_ledger_far_keys WHERE hash BETWEEN $1 AND $2 AND day < $3
AND NOT EXISTS (SELECT 1 FROM agent_ledger_traces t WHERE t.id = trace)`, from, from+(1<<58-1), beforeDay)
	if part == 0 {
		tx.exec("DELETE FROM agent_ledger_near_keys WHERE minute < $1", beforeDay*24*60)
	}
}
