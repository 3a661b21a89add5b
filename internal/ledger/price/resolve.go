package price

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// sourced is a rate, and where it comes from.
type sourced struct {
	*rate
	source string
	// layer is its entry's place in the match.
	layer int
}

// resolution merges the entries of a model, as they stand at one time.
type resolution struct {
	*match
	at      time.Time
	rates   map[usage.Unit]sourced
	isFree  bool
	unknown string
	// multiplier applies to the rates of the layers before its own, or to all if its own has the first rates.
	multiplier       *Amount
	multiplierLayer  int
	multiplierSource string
	// isOwn is set if anything but the published table has had a say.
	isOwn bool
}

func (e *entry) source() string {
	if e.model == nil {
		return e.file + ": " + e.seller.id
	}
	return e.file + ": " + e.seller.id + "/" + e.model.id
}

// resolve returns the tariff for requests with this shape and this much input, and whether it is a list price.
func (m *match) resolve(r *Request, input int64) (t *Tariff, isListPrice bool) {
	res := resolution{match: m, at: r.Time, rates: map[usage.Unit]sourced{}}
	res.mergeStandard()
	t = &Tariff{Provider: m.provider, Model: m.model}
	if t.Unpriced = res.applyVariants(r.Terms); t.Unpriced != "" {
		return t, false
	}
	shape := r.Shape()
	if t.Unpriced = res.lacks(shape); t.Unpriced != "" {
		return t, false
	}
	for _, unit := range usage.InnermostFirst {
		rate, priced := res.rates[unit]
		// The five counts are left in, so that requests with and without a cache have one tariff.
		if !priced || unit > usage.Reasoning && unit != usage.Requests && shape.Count(unit) == 0 {
			continue
		}
		price, tiered := rate.at(input)
		if m := res.multiplier; m != nil && (rate.layer < res.multiplierLayer || res.multiplierLayer == res.firstLayer()) {
			price, rate.source = price.Mul(*m), fmt.Sprintf("%s × %s (%s)", rate.source, m, res.multiplierSource)
		}
		t.Rates = append(t.Rates, Rate{unit, price, rate.source})
		t.Doubts |= doubt.TierUncertain.If(tiered && r.IsSum)
	}
	t.Doubts |= doubt.TierUncertain.If(r.Terms.Tier == "" && r.Terms.AskedTier != "")
	return t, !res.isOwn
}

func (m *match) firstLayer() int {
	return slices.IndexFunc(m.entries, func(e entry) bool { return e.model != nil && len(e.model.periods) > 0 })
}

// mergeStandard lets each file replace the earlier ones' rates, key by key.
func (res *resolution) mergeStandard() {
	found := false
	for layer := range res.entries {
		e := &res.entries[layer]
		res.multiply(e.seller.multiplier, layer, e.file+": "+e.seller.id, &e.seller.used)
		if e.model == nil {
			continue
		}
		res.multiply(e.model.multiplier, layer, e.source(), &e.model.used)
		// A rate that is not yet in force leaves the request to the earlier files.
		if p := e.model.periodAt(res.at); p != nil {
			res.multiply(p.multiplier, layer, e.source(), &e.model.used)
			found = res.take(p.prices, layer) || found
		}
	}
	if first := res.firstLayer(); !found {
		res.take(res.entries[first].model.periods[0].prices, first)
	}
}

func (res *resolution) multiply(by *Amount, layer int, source string, used *atomic.Bool) {
	if by != nil {
		res.multiplier, res.multiplierLayer, res.multiplierSource = by, layer, source
		res.isOwn = true
		used.Store(true)
	}
}

func (res *resolution) take(p *prices, layer int) bool {
	if p == nil {
		return false
	}
	e := &res.entries[layer]
	if p.isFree {
		clear(res.rates)
		for _, total := range usage.Totals {
			res.rates[total] = sourced{&rate{}, e.source(), layer}
		}
	}
	for unit, r := range p.rates {
		res.rates[unit] = sourced{r, e.source(), layer}
	}
	res.isFree = res.isFree || p.isFree
	res.unknown = cmp.Or(p.unknown, res.unknown)
	res.isOwn = res.isOwn || e.seller.api == nil
	e.model.used.Store(true)
	return true
}

// conditions returns the terms that do not pay the standard rates, under the keys of price_variants.
func conditions(terms provider.Terms) map[string]string {
	all := map[string]string{}
	if terms.Batch || terms.Tier == "batch" {
		all["processing"] = "batch"
	}
	if !provider.IsStandard(terms.Tier) && terms.Tier != "batch" {
		all["service_tier"] = terms.Tier
	}
	if !provider.IsStandard(terms.Speed) {
		all["speed"] = terms.Speed
	}
	return all
}

// applyVariants gives each unit the rate of the first variant that has it, the latest file's first. It says why not, if a term has no variant.
func (res *resolution) applyVariants(terms provider.Terms) (unpriced string) {
	wanted := conditions(terms)
	unmet, taken := maps.Clone(wanted), map[usage.Unit]bool{}
	for layer, e := range slices.Backward(res.entries) {
		if e.model == nil || e.borrowed {
			continue
		}
		for _, v := range e.model.variants {
			if !v.applies(wanted, res.at) {
				continue
			}
			maps.DeleteFunc(unmet, func(key, _ string) bool { return v.when[key] != "" })
			e.model.used.Store(true)
			res.isOwn = res.isOwn || e.seller.api == nil
			for unit, r := range v.rates(res.rates) {
				if !taken[unit] {
					res.rates[unit], taken[unit] = sourced{r, e.source() + " " + v.name(), layer}, true
				}
			}
		}
	}
	if len(unmet) == 0 || res.isFree {
		return ""
	}
	key := slices.Sorted(maps.Keys(unmet))[0]
	return fmt.Sprintf("the model has no price_variants entry for %s %q", key, unmet[key])
}

func (v *variant) applies(wanted map[string]string, at time.Time) bool {
	for key, value := range v.when {
		if wanted[key] != value {
			return false
		}
	}
	return len(v.when) > 0 && v.period.when.holds(at)
}

// rates returns the variant's own rates, and the standard ones times its multiplier.
func (v *variant) rates(standard map[usage.Unit]sourced) map[usage.Unit]*rate {
	rates := map[usage.Unit]*rate{}
	for unit, r := range standard {
		if v.multiplier == nil {
			break
		}
		scaled := &rate{base: r.base.Mul(*v.multiplier)}
		for _, t := range r.tiers {
			scaled.tiers = append(scaled.tiers, tier{t.start, t.price.Mul(*v.multiplier)})
		}
		rates[unit] = scaled
	}
	if v.prices != nil {
		maps.Copy(rates, v.prices.rates)
	}
	return rates
}

func (v *variant) name() string {
	return "(" + strings.Join(slices.Sorted(maps.Values(v.when)), ", ") + ")"
}

// lacks says which unit that was used has no price, not even that of a unit which it lies inside.
func (res *resolution) lacks(shape usage.Usage) (unpriced string) {
	counts := shape.Counts()
	for unit := range usage.Units {
		if counts[unit] == 0 || res.isFree {
			continue
		}
		var around []usage.Unit
		for priced := range res.rates {
			if unit.IsIn(priced) {
				around = append(around, priced)
			}
		}
		// Two rates of which neither lies inside the other would both charge it.
		isInnermost := func(u usage.Unit) bool {
			return !slices.ContainsFunc(around, func(other usage.Unit) bool { return !u.IsIn(other) })
		}
		switch {
		case slices.ContainsFunc(around, isInnermost), len(around) == 0 && res.isMadeUp(unit, &counts):
		case res.unknown != "":
			return fmt.Sprintf("the model has no %s, and its key %q is unknown", unit.PriceKey(), res.unknown)
		default:
			return fmt.Sprintf("the model has no %s; if that is free, set it to 0", unit.PriceKey())
		}
	}
	return ""
}

// isMadeUp reports whether a unit's count is only the sum of priced units inside it, as seconds of audio are of input and output.
func (res *resolution) isMadeUp(whole usage.Unit, counts *usage.Counts) bool {
	for part := range res.rates {
		if !whole.IsToken() && part != whole && part.IsIn(whole) && counts[part] != 0 {
			return true
		}
	}
	return false
}
