package settle

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Traits are all beside their group and their rates that tells some requests from others. Their JSON form is stored.
type Traits struct {
	// Provider is the one that the span states. The group has the one that the host decides.
	Provider string         `json:"provider,omitzero"`
	Terms    provider.Terms `json:"terms,omitzero"`
	// Size and Shape let a daily total be priced by another table without reading its requests.
	Size        int    `json:"size,omitzero"`
	Shape       string `json:"shape,omitzero"`
	IsSum       bool   `json:"is_sum,omitzero"`
	IsCharge    bool   `json:"is_charge,omitzero"`
	HasEstimate bool   `json:"has_estimate,omitzero"`
	// Sampling is as in facts.Span.
	Sampling uint32 `json:"sampling,omitzero"`
	// Doubts leaves out those that come of the price.
	Doubts doubt.Set `json:"doubts,omitzero"`
	// OnlyDoubt marks what is no request, and only carries a doubt.
	OnlyDoubt bool `json:"only_doubt,omitzero"`
	// Untraced marks requests that only a log event shows, and Expired those of which retention has left only a total.
	Untraced bool `json:"untraced,omitzero"`
	Expired  bool `json:"expired,omitzero"`
	// UsageMonth is the closed month that an adjustment is about.
	UsageMonth string `json:"usage_month,omitzero"`
}

// sizes are the inputs above which published tables begin a tier. Traits.Size counts those that a request exceeds.
var sizes = []int64{32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288}

func traitsOf(r *reduce.Request) Traits {
	size, _ := slices.BinarySearch(sizes, r.Tokens[usage.Input])
	shape := r.Shape()
	return Traits{
		Provider: provider.Normalize(r.Provider), Terms: r.Terms, Size: size,
		Shape: shapeText(shape), IsSum: r.IsSum,
		IsCharge: r.Cost.IsCharge, HasEstimate: !r.Cost.IsCharge && r.Cost.Amount != 0,
		Sampling: r.Sampling, Doubts: r.Doubts, OnlyDoubt: r.OnlyDoubt, Untraced: r.TraceID.IsEmpty(),
	}
}

// usualShape has input and output, and no unit beyond the five counts.
var usualShape = usage.Usage{Tokens: usage.Tokens{usage.Input: 1, usage.Output: 1}}

func shapeText(shape usage.Usage) string {
	if shape == usualShape {
		return ""
	}
	return fmt.Sprintf("%v%x", shape.Tokens, shape.Detail)
}

// inputBounds returns the input that every request of this size exceeds, and the most that one has.
func (t *Traits) inputBounds() (least, most int64) {
	bounds := slices.Concat([]int64{-1}, sizes, []int64{math.MaxInt64})
	size := min(max(0, t.Size), len(sizes))
	return bounds[size], bounds[size+1]
}

// Class is the traits and the rates of some requests. It never changes.
type Class struct {
	Traits
	Tariff *price.Tariff
	stored *sqlstore.Class
}

// AllDoubts includes those that come of the price.
func (c *Class) AllDoubts() doubt.Set { return c.Doubts | c.Tariff.Doubts }

type storedClass struct {
	Traits `json:",inline"`
	Tariff jsontext.Value `json:"tariff"`
}

// classes keeps those that have been made or read. It is safe for concurrent use.
type classes struct {
	mu     sync.Mutex
	made   map[classKey]*Class
	byText map[string]*Class
}

type classKey struct {
	Traits
	tariff *price.Tariff
}

// maxClasses is far above what any ledger has in use at one time.
const maxClasses = 50_000

func (cs *classes) makeRoom() {
	if cs.made == nil || len(cs.made)+len(cs.byText) > maxClasses {
		cs.made, cs.byText = map[classKey]*Class{}, map[string]*Class{}
	}
}

func (cs *classes) of(traits Traits, tariff *price.Tariff) *Class {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.made[classKey{traits, tariff}]; c != nil {
		return c
	}
	cs.makeRoom()
	c := &Class{Traits: traits, Tariff: tariff}
	text, _ := json.Marshal(storedClass{traits, jsontext.Value(tariff.Text())}, jsontext.AllowInvalidUTF8(true)) // Nothing in it can fail.
	c.stored = &sqlstore.Class{
		Priced: tariff.IsPriced(), Doubt: c.AllDoubts().String(), Tier: traits.Terms.Service(), UsageMonth: traits.UsageMonth, Text: string(text),
	}
	cs.made[classKey{traits, tariff}], cs.byText[c.stored.Text] = c, c
	return c
}

// read gives a class that cannot be read no price, and a doubt.
func (cs *classes) read(stored *sqlstore.Class) *Class {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.byText[stored.Text]; c != nil {
		return c
	}
	cs.makeRoom()
	var parsed storedClass
	c := &Class{stored: stored}
	err := json.Unmarshal([]byte(stored.Text), &parsed)
	if err == nil {
		c.Traits = parsed.Traits
		c.Tariff, err = price.ParseTariff(string(parsed.Tariff))
	}
	if err != nil {
		c.Doubts, c.Tariff = c.Doubts|doubt.RecordDamaged, price.NoPrices
	}
	cs.byText[stored.Text] = c
	return c
}
