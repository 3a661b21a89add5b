package model

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// key is a hash of an id or a name, and of what is said about it. It is never stored.
type key uint64

var keySeed = maphash.MakeSeed()

func textKey(kind keyKind, text string) key {
	return key(maphash.String(keySeed, text) + uint64(kind))
}

func idKey(kind keyKind, id pcommon.SpanID) key {
	return key(maphash.Comparable(keySeed, binary.LittleEndian.Uint64(id[:])) + uint64(kind))
}

func countsKey(kind keyKind, m *ModelCall) key {
	return key(maphash.Comparable(keySeed, m.counts) + uint64(kind))
}

func habitKey(kind keyKind, h habit) key {
	return key(maphash.Comparable(keySeed, h) + uint64(kind))
}

// keySet is immutable. It has sorted runs, each under half the length of the one before, so that adding is cheap.
type keySet [][]key

func (s keySet) has(k key) bool {
	return slices.ContainsFunc(s, func(run []key) bool {
		_, found := slices.BinarySearch(run, k)
		return found
	})
}

// with takes over the keys.
func (s keySet) with(keys []key) keySet {
	for ; len(s) > 0 && len(s[len(s)-1]) <= 2*len(keys); s = s[:len(s)-1] {
		keys = append(keys, s[len(s)-1]...)
	}
	slices.Sort(keys)
	return append(slices.Clip(s), slices.Clone(slices.Compact(keys)))
}

func (s keySet) bytes() (bytes int) {
	for _, run := range s {
		bytes += 8 * cap(run)
	}
	return bytes
}
