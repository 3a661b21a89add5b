package usage

import (
	"encoding/binary"
	"iter"
	"slices"
)

// Detail has the counts of the units beyond Tokens. Most requests have none, so it is
// kept as text: pairs of a unit's number and a varint, in order of unit. That form is stored.
type Detail string

// Usage is all that a request used.
type Usage struct {
	Tokens
	Detail Detail
}

// Counts has a count for every unit. It is for arithmetic, and too large to keep.
type Counts [Units]int64

// All yields the units that have a count, in order. It passes over those of a later release.
func (d Detail) All() iter.Seq2[Unit, int64] {
	return func(yield func(Unit, int64) bool) {
		for rest := []byte(d); len(rest) > 1; {
			unit := Unit(rest[0])
			count, size := binary.Varint(rest[1:])
			if size <= 0 || unit < Units && !yield(unit, count) {
				return
			}
			rest = rest[1+size:]
		}
	}
}

// Counts returns the count of every unit.
func (u Usage) Counts() (counts Counts) {
	copy(counts[:], u.Tokens[:])
	for unit, count := range u.Detail.All() {
		counts[unit] = count
	}
	return counts
}

// Usage is the reverse of Usage.Counts.
func (c *Counts) Usage() (u Usage) {
	var detail []byte
	for unit := copy(u.Tokens[:], c[:]); unit < len(c); unit++ {
		if c[unit] != 0 {
			detail = binary.AppendVarint(append(detail, byte(unit)), c[unit])
		}
	}
	u.Detail = Detail(detail)
	return u
}

// Any reports whether any count is recorded.
func (u *Usage) Any() bool { return *u != Usage{} }

// Add adds so many times the other. Times may be negative.
func (u *Usage) Add(other Usage, times int64) {
	for unit := range u.Tokens {
		u.Tokens[unit] += times * other.Tokens[unit]
	}
	if other.Detail == "" {
		return
	}
	counts := u.Counts()
	for unit, count := range other.Detail.All() {
		counts[unit] += times * count
	}
	*u = counts.Usage()
}

// Less returns what the other does not explain.
func (u Usage) Less(other Usage) Usage {
	counts, explained := u.Counts(), other.Counts()
	for unit := range counts {
		counts[unit] = max(0, counts[unit]-explained[unit])
	}
	rest := counts.Usage()
	rest.Clip()
	return rest
}

// Clip shrinks each count to fit inside the units of Tokens that it is a part of.
func (u *Usage) Clip() {
	u.Tokens.Clip()
	if u.Detail == "" {
		return
	}
	counts := u.Counts()
	for unit := range u.Detail.All() {
		for whole := range Unit(len(u.Tokens)) {
			if unit.IsIn(whole) {
				counts[unit] = min(counts[unit], counts[whole])
			}
		}
	}
	*u = counts.Usage()
}

// Complete gives each unit beyond Tokens that has no count the sum of the units inside it.
func (c *Counts) Complete() {
	if !slices.ContainsFunc(c[len(Tokens{}):], func(count int64) bool { return count != 0 }) {
		return
	}
	var stated []Unit
	for unit, count := range c {
		if count != 0 {
			stated = append(stated, Unit(unit))
		}
	}
	for _, whole := range InnermostFirst {
		if int(whole) < len(Tokens{}) || c[whole] != 0 || !slices.ContainsFunc(stated, func(part Unit) bool { return part.IsIn(whole) }) {
			continue
		}
		var inside []Unit
		for _, part := range slices.Backward(InnermostFirst) {
			if c[part] != 0 && part.IsIn(whole) && !slices.ContainsFunc(inside, part.IsIn) {
				inside = append(inside, part)
			}
		}
		for _, part := range inside {
			c[whole] += c[part]
		}
	}
}

// Count returns the count of one unit.
func (u *Usage) Count(unit Unit) int64 {
	if int(unit) < len(u.Tokens) {
		return u.Tokens[unit]
	}
	for other, count := range u.Detail.All() {
		if other == unit {
			return count
		}
	}
	return 0
}

// Shape returns a usage with 1 for each unit that bears on which rates are needed: the totals that are not zero and,
// if there is any other unit, every unit that is not zero.
func (u *Usage) Shape() (shape Usage) {
	for _, total := range Totals {
		shape.Tokens[total] = min(1, max(u.Tokens[total], -u.Tokens[total]))
	}
	if u.Detail == "" {
		return shape
	}
	counts := u.Counts()
	for unit, count := range counts {
		counts[unit] = min(1, max(count, -count))
	}
	return counts.Usage()
}
