package price

import (
	"github.com/go-json-experiment/json"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// Tariff is the rates that apply to a request. Its cost is linear in the usage, so it prices a sum of such requests too.
// It never changes. Its JSON form is stored.
type Tariff struct {
	// Provider and Model are the names under which the request was looked up. They are empty if there are no prices.
	Provider string `json:"provider,omitzero"`
	Model    string `json:"model,omitzero"`
	// Unpriced says why there is no cost.
	Unpriced string `json:"unpriced,omitzero"`
	// Rates has each unit before those that it lies inside.
	Rates []Rate `json:"rates,omitzero"`
	// IsCharge is set if the cost is what a gateway says that it charged.
	IsCharge bool      `json:"is_charge,omitzero"`
	Doubts   doubt.Set `json:"doubts,omitzero"`

	text string
}

// Rate is the price of one unit.
type Rate struct {
	Unit usage.Unit `json:"unit"`
	// Price is for as many of the unit as its Per says.
	Price Amount `json:"price"`
	// Source names the file and the entry.
	Source string `json:"source"`
}

// NoPrices is the tariff of every request where there is no price file.
var NoPrices = (&Tariff{Unpriced: "there are no prices"}).sealed()

func (t *Tariff) sealed() *Tariff {
	encoded, _ := json.Marshal(t) // Nothing in it can fail.
	t.text = string(encoded)
	return t
}

// Text returns the stored form, which is equal for equal tariffs.
func (t *Tariff) Text() string { return t.text }

// ParseTariff is the reverse of Text.
func ParseTariff(text string) (*Tariff, error) {
	if text == NoPrices.text {
		return NoPrices, nil
	}
	t := &Tariff{text: text}
	return t, json.Unmarshal([]byte(text), t)
}

// IsPriced reports whether the tariff gives a cost.
func (t *Tariff) IsPriced() bool { return t.Unpriced == "" }

// Use is what some requests used together. Its numbers are negative in what takes them back.
type Use struct {
	Requests int64
	usage.Usage
	// Stated is the sum of the costs on their spans, in 10^provider.CostExponent dollars.
	Stated int64
}

// Add adds so many times the other.
func (u *Use) Add(other Use, times int64) {
	u.Requests += times * other.Requests
	u.Stated += times * other.Stated
	u.Usage.Add(other.Usage, times)
}

// Line is what was used of one unit, less what other lines have.
type Line struct {
	Rate
	Quantity int64
}

// Cost returns what the line comes to.
func (l Line) Cost() Amount {
	return l.Price.Mul(NewAmount(l.Quantity, 0)).Per(l.Unit.Per() * l.Unit.Scale())
}

// Lines appends one line for each rate. Each unit pays for its count, less what the units inside it have paid for.
func (t *Tariff) Lines(lines []Line, use Use) []Line { return appendLines(lines, t.Rates, use) }

func appendLines(lines []Line, rates []Rate, use Use) []Line {
	first := len(lines)
	for _, rate := range rates {
		line := Line{rate, use.Count(rate.Unit)}
		if rate.Unit == usage.Requests {
			line.Quantity = use.Requests
		}
		for _, inner := range lines[first:] {
			if inner.Unit.IsIn(rate.Unit) {
				line.Quantity -= inner.Quantity
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// Cost returns what the use comes to. It is zero if the tariff is not priced.
func (t *Tariff) Cost(use Use) (cost Amount) {
	if t.IsCharge {
		return NewAmount(use.Stated, provider.CostExponent)
	}
	var room [8]Line
	for _, line := range t.Lines(room[:0], use) {
		if line.Quantity != 0 {
			cost = cost.Add(line.Cost())
		}
	}
	return cost
}
