// Package price turns what a request used into money, by price files in the format of pydantic/genai-prices.
package price

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

const (
	maxCached    = 4096
	maxNameBytes = 1024
)

// Table holds the prices of one or more files. It is safe for concurrent use. A nil table has no prices.
type Table struct {
	files    files
	digest   string
	warnings []string

	mu      sync.Mutex
	matches map[names]*cachedMatch
}

type names struct {
	provider, model string
	terms           provider.Terms
}

// cachedMatch is a match, what its tariffs depend on, and those that have been worked out.
type cachedMatch struct {
	match
	// starts are the inputs above which a tier begins, in order.
	starts       []int64
	dated, daily bool
	// needsTime is set if even the standard rates depend on the time.
	needsTime bool
	tariffs   map[situation]*listed
}

// situation is all that a model's tariff depends on.
type situation struct {
	time  int64
	tier  int
	shape usage.Usage
	isSum bool
}

// listed is a tariff, and the same one for requests whose own estimate disputes it. That is nil for a user's own rates.
type listed struct{ plain, disputed *Tariff }

// Request is one request to a model, or several that are alike.
type Request struct {
	Provider, Model string
	Terms           provider.Terms
	Time            time.Time
	Use
	// IsCharge is set if the stated cost is a gateway's charge.
	IsCharge bool
	// IsSum marks an agent's total, which stands for requests of unknown size.
	IsSum bool
}

// Load reads price files. Where several price a model, the later one's rates replace the earlier one's.
func Load(paths ...string) (*Table, error) {
	read, err := ReadFiles(paths...)
	if err != nil {
		return nil, err
	}
	return New(read)
}

// New is Load for files that have been read. It returns nil if there is none.
func New(read []File) (*Table, error) {
	if len(read) == 0 {
		return nil, nil
	}
	t := &Table{digest: Digest(read), matches: map[names]*cachedMatch{}}
	for _, source := range read {
		sellers, warnings, err := parse([]byte(source.Text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.Name, err)
		}
		f := file{source.Name, sellers}
		for _, s := range sellers {
			if usual := provider.ID(s.id); t.files.byID(s.id) == nil && t.files.byID(usual) != nil && (files{f}).byID(usual) == nil {
				warnings = append(warnings, fmt.Sprintf("provider %q prices only requests that spell it so; %q would price every spelling", s.id, usual))
			}
		}
		t.files = slices.Insert(t.files, 0, f)
		for _, warning := range warnings {
			t.warnings = append(t.warnings, source.Name+": "+warning)
		}
	}
	return t, nil
}

// Digest returns the SHA-256 of the files' texts, one after the other.
func Digest(read []File) string {
	sum := sha256.New()
	for _, f := range read {
		sum.Write([]byte(f.Text))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Digest returns that of the table's files, or nothing.
func (t *Table) Digest() string {
	if t == nil {
		return ""
	}
	return t.digest
}

// Warnings returns what was ignored in the files, or may not do what was meant.
func (t *Table) Warnings() []string {
	if t == nil {
		return nil
	}
	return slices.Clone(t.warnings)
}

// Unused names the entries of the later files that have priced nothing so far.
func (t *Table) Unused() (warnings []string) {
	if t == nil {
		return nil
	}
	var unused []string
	for _, f := range slices.Backward(t.files[:len(t.files)-1]) {
		for _, s := range f.sellers {
			if s.multiplier != nil && !s.used.Load() {
				unused = append(unused, fmt.Sprintf("%s: the multiplier of provider %q priced nothing", f.name, s.id))
			}
			for _, m := range s.models {
				if !m.used.Load() && s.api == nil {
					unused = append(unused, fmt.Sprintf("%s: model %q of provider %q priced nothing", f.name, m.id, s.id))
				}
			}
		}
	}
	for _, entry := range unused[:min(len(unused), maxWarnings)] {
		warnings = append(warnings, entry+"; bill --by provider --by model lists the names to match")
	}
	return warnings
}

// Tariff returns the rates that apply to a request, or why there are none.
func (t *Table) Tariff(r *Request) *Tariff {
	if t == nil {
		return NoPrices
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.match(r)
	input := r.Tokens[usage.Input] / max(1, r.Requests)
	tier, _ := slices.BinarySearch(m.starts, input)
	now := situation{tier: tier, shape: r.Shape(), isSum: r.IsSum}
	if m.daily {
		now.time = r.Time.Unix()
	} else if m.dated {
		now.time = r.Time.Truncate(day).Unix()
	}
	if r.IsCharge {
		now = situation{tier: -1}
	}
	found := m.tariffs[now]
	if found == nil {
		if len(m.tariffs) >= maxCached {
			clear(m.tariffs)
		}
		found = m.list(r, input)
		m.tariffs[now] = found
	}
	return found.check(r)
}

func (m *cachedMatch) list(r *Request, input int64) *listed {
	t, isListPrice := &Tariff{Provider: m.provider, Model: m.model}, false
	switch {
	case r.IsCharge:
		t.IsCharge = true
	case r.Terms.Subscription:
		t.Unpriced = "it was used under a subscription, which is not charged by the token"
	case m.err != nil:
		t.Unpriced = m.err.Error()
	case !r.Any():
		t.Unpriced = "nothing records its tokens"
	case m.needsTime && r.Time.Unix() < int64(365*day/time.Second):
		t.Unpriced = "the price depends on the time, and the request has none"
	default:
		t, isListPrice = m.resolve(r, input)
	}
	found := &listed{plain: t.sealed()}
	if isListPrice {
		disputed := *t
		disputed.Doubts |= doubt.PriceDisputed
		found.disputed = disputed.sealed()
	}
	return found
}

// disputeAbove is the share of the list price by which an emitter's estimate may differ.
const disputeAbove = 0.1

// check returns the tariff for a request whose own numbers have been looked at.
func (l *listed) check(r *Request) *Tariff {
	t := l.plain
	var room [8]Line
	for _, line := range t.Lines(room[:0], r.Use) {
		if line.Quantity < 0 {
			return (&Tariff{Provider: t.Provider, Model: t.Model, Unpriced: "its " + line.Unit.String() + " are fewer than their parts"}).sealed()
		}
	}
	if l.disputed == nil || r.Stated == 0 {
		return t
	}
	cost, estimate := t.Cost(r.Use).Float(), NewAmount(r.Stated, provider.CostExponent).Float()
	if math.Abs(estimate-cost) > disputeAbove*cost {
		return l.disputed
	}
	return t
}

// PricesAlike reports whether requests like this one have one tariff throughout a day, for any input above least and up to most.
func (t *Table) PricesAlike(r *Request, least, most int64) bool {
	if t == nil || r.IsCharge {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	m := t.match(r)
	return m.err != nil || !m.daily && !slices.ContainsFunc(m.starts, func(start int64) bool { return least < start && start < most })
}

func (t *Table) match(r *Request) *cachedMatch {
	key := names{r.Provider, r.Model, r.Terms}
	if m := t.matches[key]; m != nil {
		return m
	}
	m := &cachedMatch{tariffs: map[situation]*listed{}}
	if len(r.Provider) > maxNameBytes || len(r.Model) > maxNameBytes {
		m.err = fmt.Errorf("the provider or the model has a name of more than %d bytes", maxNameBytes)
		return m
	}
	m.match = t.files.find(r.Provider, r.Model, r.Terms)
	for _, e := range m.entries {
		if e.model != nil {
			m.survey(e.model)
		}
	}
	slices.Sort(m.starts)
	if len(t.matches) >= maxCached {
		clear(t.matches)
	}
	t.matches[key] = m
	return m
}

func (m *cachedMatch) survey(entry *model) {
	if last := len(entry.periods) - 1; last >= 0 && entry.periods[last].when != (constraint{}) {
		m.needsTime = true
	}
	for p := range entry.allPeriods {
		m.daily = m.daily || p.when.isDaily()
		m.dated = m.dated || !p.when.from.IsZero()
		if p.prices == nil {
			continue
		}
		for _, r := range p.prices.rates {
			for _, t := range r.tiers {
				m.starts = append(m.starts, t.start)
			}
		}
	}
}
