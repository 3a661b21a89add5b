package page

import (
	"fmt"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// Card is one figure that matters most.
type Card struct {
	Title, Value string
	Notes        []Link
}

// Notice is something that a reader must know.
type Notice struct {
	// Class is info or warning.
	Class, Title string
	Items        []Item
}

// Item is a sentence, which a link may open.
type Item struct {
	Link
	Rest string
}

// Say returns a notice of plain sentences.
func Say(class, title string, sentences ...string) Notice {
	n := Notice{Class: class, Title: title}
	for _, sentence := range sentences {
		n.Items = append(n.Items, Item{Rest: sentence})
	}
	return n
}

// Parts splits the sentence at its backticks, so that every other part is a command.
func (i Item) Parts() (parts []struct{ Text, Code string }) {
	for rest := i.Rest; rest != ""; {
		var part struct{ Text, Code string }
		part.Text, rest, _ = strings.Cut(rest, "`")
		part.Code, rest, _ = strings.Cut(rest, "`")
		parts = append(parts, part)
	}
	return parts
}

// Rounded writes an amount to the cent, or one under a dollar exactly.
func Rounded(amount price.Amount) string {
	if amount.Abs().Cmp(price.NewAmount(1, 0)) >= 0 {
		amount = amount.Round(2)
	}
	return Dollars(amount, 2)
}

// TotalCards shows a total, with what bears on it. The two links may be empty.
func TotalCards(t *query.Totals, hasPrices bool, unpriced, doubtful string) []Card {
	cost := Card{Title: "Cost", Value: "No price"}
	if t.Cost != nil || t.Requests == 0 && hasPrices {
		cost.Value = Rounded(t.Dollars())
	}
	if exact := Dollars(t.Dollars(), 2); t.Cost != nil && exact != cost.Value {
		cost.Notes = append(cost.Notes, Link{Text: "exactly " + exact})
	}
	if t.UnpricedRequests > 0 && hasPrices {
		cost.Notes = append(cost.Notes, Link{Text: "without " + display.Plural(t.UnpricedRequests, "unpriced request"), Href: unpriced})
	}
	requests := Card{Title: "Requests", Value: display.Number(t.Requests)}
	if t.DoubtfulRequests > 0 {
		requests.Notes = []Link{{Text: display.Number(t.DoubtfulRequests) + " in doubt", Href: doubtful}}
	}
	tokens := Card{Title: "Tokens", Value: display.Number(t.InputTokens + t.OutputTokens)}
	tokens.Notes = []Link{{Text: display.Number(t.InputTokens) + " in, " + display.Number(t.OutputTokens) + " out"}}
	if others := render.OtherUnits(t); others != "" {
		tokens.Notes = append(tokens.Notes, Link{Text: others})
	}
	return []Card{cost, requests, tokens}
}

// CaveatNotices shows an answer's doubts and warnings. The function, if any, gives the link for a reason.
func CaveatNotices(c query.Caveats, href func(reason string) string) (notices []Notice) {
	doubts := Notice{Class: "warning", Title: "In doubt"}
	for _, d := range c.Doubts {
		item := Item{Link{Text: fmt.Sprintf("%s (%s)", d.Reason, display.Number(d.Count))}, d.Message}
		if href != nil {
			item.Href = href(d.Reason)
		}
		doubts.Items = append(doubts.Items, item)
	}
	if len(doubts.Items) > 0 {
		notices = append(notices, doubts)
	}
	if len(c.Warnings) > 0 {
		notices = append(notices, Say("warning", "Warnings", c.Warnings...))
	}
	return notices
}

// maxUnpriced bounds the models that a notice names.
const maxUnpriced = 10

// UnpricedNotices names what a cost leaves out. The function gives the link for a model.
func UnpricedNotices(models []query.Unpriced, href func(query.Unpriced) string) []Notice {
	if len(models) == 0 {
		return nil
	}
	n := Notice{Class: "warning", Title: "Not in the cost"}
	for _, u := range models[:min(len(models), maxUnpriced)] {
		text := fmt.Sprintf("%s to %s", display.Plural(u.Requests, "request"), display.Name(u.Model))
		n.Items = append(n.Items, Item{Link{Text: text, Href: href(u)}, display.Escape(u.Reason) + "."})
	}
	if more := len(models) - maxUnpriced; more > 0 {
		n.Items = append(n.Items, Item{Rest: "And " + display.Plural(more, "more model") + "."})
	}
	return []Notice{n}
}
