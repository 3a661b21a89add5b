package facts

import (
	"encoding/binary"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// coder reads or writes, so that one description of the layout serves both.
type coder struct {
	buf              []byte
	reading, damaged bool
	ids              recent[pcommon.SpanID]
	texts            recent[string]
}

func (c *coder) fail() { c.buf, c.damaged = nil, true }

func number[T ~uint8 | ~uint32 | ~uint64 | ~int64 | ~int](c *coder, value *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*value))
		return
	}
	read, size := binary.Uvarint(c.buf)
	if size <= 0 {
		c.fail()
		return
	}
	*value, c.buf = T(read), c.buf[size:]
}

// length codes the size of something that takes at least a byte per item.
func (c *coder) length(n *int) {
	number(c, n)
	if c.reading && (*n < 0 || *n > len(c.buf)) {
		*n = 0
		c.fail()
	}
}

func list[T any](c *coder, items *[]T) int {
	n := len(*items)
	c.length(&n)
	if c.reading && n > 0 {
		*items = make([]T, n)
	}
	return n
}

func (c *coder) fixed(value []byte) {
	switch {
	case !c.reading:
		c.buf = append(c.buf, value...)
	case len(c.buf) < len(value):
		c.fail()
	default:
		c.buf = c.buf[copy(value, c.buf):]
	}
}

// recent has the last values that were spelled out. One that comes again is coded as its place here.
type recent[T comparable] struct {
	values [32]T
	next   int
}

func (r *recent[T]) add(value T) { r.values[r.next], r.next = value, (r.next+1)%len(r.values) }

// recall codes a value's place, from 1. It reports false if the value must be spelled out.
func recall[T comparable](c *coder, r *recent[T], value *T) bool {
	var place uint64
	if !c.reading {
		place = uint64(slices.Index(r.values[:], *value) + 1)
	}
	if number(c, &place); place > uint64(len(r.values)) {
		c.fail()
	} else if place > 0 {
		*value = r.values[place-1]
	}
	return place > 0
}

func (c *coder) newID(id *pcommon.SpanID) {
	c.fixed(id[:])
	c.ids.add(*id)
}

func (c *coder) id(id *pcommon.SpanID) {
	if !recall(c, &c.ids, id) {
		c.newID(id)
	}
}

func (c *coder) digest(value *uint32) {
	var raw [4]byte
	binary.LittleEndian.PutUint32(raw[:], *value)
	c.fixed(raw[:])
	*value = binary.LittleEndian.Uint32(raw[:])
}

func (c *coder) flag(value *bool) {
	var raw uint8
	if *value {
		raw = 1
	}
	number(c, &raw)
	*value = raw != 0
}

// time codes the zigzag difference from a nearby time.
func (c *coder) time(value *pcommon.Timestamp, base pcommon.Timestamp) {
	delta := int64(*value - base)
	zigzag := uint64(delta<<1) ^ uint64(delta>>63)
	number(c, &zigzag)
	*value = base + pcommon.Timestamp(zigzag>>1^-(zigzag&1))
}

func (c *coder) usage(usage *Usage) {
	for i := range usage {
		number(c, &usage[i])
	}
}

func (c *coder) text(values ...*string) {
	for _, value := range values {
		if recall(c, &c.texts, value) {
			continue
		}
		n := len(*value)
		c.length(&n)
		if c.reading {
			*value, c.buf = string(c.buf[:n]), c.buf[n:]
		} else {
			c.buf = append(c.buf, *value...)
		}
		c.texts.add(*value)
	}
}
