package provider

import (
	"cmp"
	"slices"
	"strings"
)

// Terms are all beside its usage, provider and model that a request's price depends on. Their JSON form is stored.
type Terms struct {
	// OtherModel is a second name of the model: the one that was asked for, or the one behind an alias.
	OtherModel string `json:"other_model,omitzero"`
	// Host is the server's name, or the base URL of its API.
	Host string `json:"host,omitzero"`
	// Tier is the service tier that served the request, and AskedTier the one that was asked for.
	Tier      string `json:"tier,omitzero"`
	AskedTier string `json:"asked_tier,omitzero"`
	Speed     string `json:"speed,omitzero"`
	Batch     bool   `json:"batch,omitzero"`
	// Subscription is set for use under a plan that is not charged by the token.
	Subscription bool `json:"subscription,omitzero"`
}

// Or completes the terms from another record of the same request.
func (t Terms) Or(other Terms) Terms {
	return Terms{
		OtherModel:   cmp.Or(t.OtherModel, other.OtherModel),
		Host:         cmp.Or(t.Host, other.Host),
		Tier:         cmp.Or(t.Tier, other.Tier),
		AskedTier:    cmp.Or(t.AskedTier, other.AskedTier),
		Speed:        cmp.Or(t.Speed, other.Speed),
		Batch:        t.Batch || other.Batch,
		Subscription: t.Subscription || other.Subscription,
	}
}

// IsStandard reports whether a tier or a speed, in lower case, pays the standard rates.
func IsStandard(word string) bool {
	switch word {
	case "", "default", "standard", "standard_only", "auto", "normal":
		return true
	case "on_demand": // Groq's and Vertex's name for it.
		return true
	}
	return false
}

// Cost is what a span says that its request cost, in 10^CostExponent dollars.
type Cost struct {
	Amount int64
	// IsCharge is set for a gateway's own charge. Any other cost is the emitter's estimate.
	IsCharge bool
}

// CostExponent is far below the price of any token.
const CostExponent = -12

// Or takes a charge before an estimate, and either before nothing.
func (c Cost) Or(other Cost) Cost {
	if other.IsCharge && !c.IsCharge || c == (Cost{}) {
		return other
	}
	return c
}

// Service names the tier, the speed and the batch mark together, as an answer shows them.
func (t Terms) Service() string {
	var words []string
	if t.Batch && t.Tier != "batch" {
		words = append(words, "batch")
	}
	words = slices.DeleteFunc(append(words, t.Tier, t.Speed), IsStandard)
	return cmp.Or(strings.Join(words, "+"), "standard")
}
