package price

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// prices is one set of prices, as a file has it.
type prices struct {
	rates map[usage.Unit]*rate
	// isFree is set for {}.
	isFree bool
	// unknown is a key that was ignored, and may be a misspelling of one that is missing.
	unknown string
}

// rate is the price of as many of a unit as its Per says.
type rate struct {
	base Amount
	// tiers are in ascending order.
	tiers []tier
}

type tier struct {
	start int64
	price Amount
}

// at returns the price of the highest tier that a request's input exceeds, and whether that is above the base.
func (r *rate) at(input int64) (price Amount, tiered bool) {
	price = r.base
	for _, t := range r.tiers {
		if input > t.start {
			price, tiered = t.price, true
		}
	}
	return price, tiered
}

func (ps *parser) prices(v value) (*prices, error) {
	fields, err := asObject(v)
	if err != nil {
		return nil, err
	}
	p := &prices{rates: map[usage.Unit]*rate{}, isFree: len(fields) == 0}
	for _, key := range fields.keys() {
		unit, known := usage.PricedBy(key)
		if !known {
			ps.warn("the unknown price key %q is ignored", key)
			p.unknown = key
			continue
		}
		if p.rates[unit], err = required(fields, key, parseRate); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func parseRate(v value) (*rate, error) {
	if v.Kind() != '{' {
		base, err := parseDollars(v)
		return &rate{base: base}, err
	}
	fields, err := asObject(v)
	if err != nil {
		return nil, err
	}
	r := &rate{}
	if r.base, err = required(fields, "base", parseDollars); err != nil {
		return nil, err
	}
	r.tiers, err = required(fields, "tiers", listOf(parseTier))
	slices.SortStableFunc(r.tiers, func(a, b tier) int { return cmp.Compare(a.start, b.start) })
	return r, err
}

func parseTier(v value) (t tier, err error) {
	fields, err := asObject(v)
	if err != nil {
		return t, err
	}
	if t.start, err = required(fields, "start", parseTokens); err != nil {
		return t, err
	}
	t.price, err = required(fields, "price", parseDollars)
	return t, err
}

func parseTokens(v value) (int64, error) {
	// A spreadsheet or pandas writes 200000.0.
	count, err := strconv.ParseFloat(string(v), 64)
	if err != nil || count < 0 || count > 1<<53 || count != math.Trunc(count) {
		return 0, want("a whole number of tokens", v)
	}
	return int64(count), nil
}

func parseDollars(v value) (Amount, error) {
	text, err := asString(v)
	if err != nil {
		text = string(v)
	}
	a, err := ParseAmount(text)
	switch {
	case errors.Is(err, errTooLong):
		return a, want(err.Error(), v)
	case err != nil || a.Sign() < 0:
		return a, want("a number of dollars that is not negative", v)
	}
	return a, nil
}

func parseMultiplier(v value) (*Amount, error) {
	a, err := parseDollars(v)
	if err != nil {
		return nil, want("a number such as 0.8", v)
	}
	return &a, nil
}
