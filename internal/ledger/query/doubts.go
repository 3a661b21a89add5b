package query

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// Caveats are all that bears on an answer beside its figures. Their JSON names are API.
type Caveats struct {
	Doubts []Reason `json:"doubts"`
	// Warnings are about the question or its sources, such as a key that nothing has.
	Warnings []string `json:"warnings"`
	// Whole has the doubts that belong to no one row or call.
	Whole doubt.Set `json:"-"`
}

// Reason is one cause of doubt.
type Reason struct {
	Reason string `json:"reason"`
	// Count is how many requests or calls it bears on. A doubt about the whole answer counts as one.
	Count int64 `json:"count"`
	// Message says what the user can do.
	Message string `json:"message"`

	set doubt.Set
}

// DoubtCounts counts each reason.
type DoubtCounts map[doubt.Set]int64

// Add counts so many more that have the doubts.
func (d DoubtCounts) Add(doubts doubt.Set, count int64) {
	for reason := range doubts.All() {
		d[reason] += count
	}
}

// Reasons lists them in order, with those about the whole answer. It leaves out what adjustments only take back.
func (d DoubtCounts) Reasons(whole doubt.Set) (reasons []Reason) {
	for reason := range (^doubt.Set(0)).All() {
		if count := d[reason]; count > 0 || whole&reason != 0 {
			reasons = append(reasons, Reason{reason.String(), max(1, count), reason.Message(), reason})
		}
	}
	return reasons
}

// With returns the caveats of two answers as those of one.
func (c Caveats) With(other Caveats) Caveats {
	both := Caveats{Doubts: slices.Clone(c.Doubts), Warnings: slices.Clone(c.Warnings), Whole: c.Whole | other.Whole}
	for _, reason := range other.Doubts {
		if i := slices.IndexFunc(both.Doubts, func(r Reason) bool { return r.set == reason.set }); i >= 0 {
			both.Doubts[i].Count = max(both.Doubts[i].Count, reason.Count)
		} else {
			both.Doubts = append(both.Doubts, reason)
		}
	}
	slices.SortFunc(both.Doubts, func(a, b Reason) int { return cmp.Compare(a.set, b.set) })
	for _, warning := range other.Warnings {
		if !slices.Contains(both.Warnings, warning) {
			both.Warnings = append(both.Warnings, warning)
		}
	}
	return both
}

// estimate is what sampled requests stand for.
type estimate struct{ requests, tokens, dollars float64 }

func (e *estimate) add(p *part) {
	weight := 1 / (1 - float64(p.class.Sampling)/(1<<32))
	e.requests += weight * float64(p.Requests)
	e.tokens += weight * float64(p.Tokens[usage.Input]+p.Tokens[usage.Output])
	e.dollars += weight * p.cost.Float()
}

func (e *estimate) String() string {
	if e.dollars == 0 {
		return fmt.Sprintf("The whole is about %.0f requests and %.0f tokens.", e.requests, e.tokens)
	}
	return fmt.Sprintf("The whole is about %.0f requests, %.0f tokens and $%.2f.", e.requests, e.tokens, e.dollars)
}

// damage keeps, of the caveats about what has no time, the damaged records. Those may belong in any period.
func damage(timeless Caveats) Caveats {
	reasons := slices.DeleteFunc(timeless.Doubts, func(r Reason) bool { return r.set != doubt.RecordDamaged })
	return Caveats{Doubts: reasons, Whole: doubt.RecordDamaged.If(len(reasons) > 0)}
}
