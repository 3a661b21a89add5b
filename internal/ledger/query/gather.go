package query

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// cell is the requests of one row and one class. Costs are linear in use, so a cell is priced once.
type cell struct {
	cellKey
	price.Use
	first First
}

type cellKey struct {
	// values are packed, with a NUL after each. No value has one.
	values string
	class  *settle.Class
	// provider and model are set where they are needed to say what is unpriced.
	provider, model string
}

// Gathered is a query's requests in sums, of which several bills can be made with one reading of the ledger.
type Gathered struct {
	query      *Query
	view       *settle.View
	cells      []*cell
	dimensions map[string]bool
	unfinished bool
}

// Others stands for the values that a Gathered does not tell apart.
const Others = "\x01"

// growthStep is how many sums are added between two calls of MayGrow.
const growthStep = 25_000

// Gather reads the requests. If toldApart has a key, its other values become Others.
func (q *Query) Gather(v *settle.View, toldApart map[string][]string) *Gathered {
	return q.gather(v, q.entries(v, q.By), toldApart)
}

func (q *Query) gather(v *settle.View, entries iter.Seq[*settle.Entry], toldApart map[string][]string) *Gathered {
	g := &Gathered{query: q, view: v, dimensions: map[string]bool{}}
	conditions, known, seen := q.conditions(), map[cellKey]*cell{}, map[*sqlstore.Group]bool{}
	var packed []byte
	for e := range entries {
		s := subjectOf(e)
		if q.Among != nil && !q.Among[s.trace] || !s.meets(conditions) {
			continue
		}
		if !seen[e.Group] && len(seen) < growthStep {
			seen[e.Group] = true
			for _, pair := range e.Group.Dimensions.Pairs() {
				g.dimensions[KeyOf(pair.Key)] = true
			}
		}
		packed = packed[:0]
		for _, key := range q.By {
			value := s.value(key)
			if apart, isFolded := toldApart[key]; isFolded && !slices.Contains(apart, value) {
				value = Others
			}
			packed = append(append(packed, value...), 0)
		}
		key := cellKey{values: string(packed), class: e.Class}
		if !e.Class.Tariff.IsPriced() {
			key.provider, key.model = e.Group.Provider, e.Group.Model
		}
		if known[key] == nil {
			known[key] = &cell{cellKey: key, first: First{Time: sqlstore.Forever}}
			g.cells = append(g.cells, known[key])
			if g.unfinished = len(g.cells)%growthStep == 0 && q.MayGrow != nil && !q.MayGrow(len(g.cells)); g.unfinished {
				break
			}
		}
		known[key].add(e, slices.Contains(q.By, Request))
	}
	return g
}

func (c *cell) add(e *settle.Entry, keepRequest bool) {
	if c.Add(e.Use, 1); e.Time >= c.first.Time {
		return
	}
	if c.first = (First{Time: e.Time, Group: e.Group}); keepRequest {
		c.first.request = e.Request
	}
}

func (g *Gathered) finish(q *Query, cells iter.Seq[*cell]) *Bill {
	if g.unfinished {
		return &Bill{Query: q, Unfinished: true}
	}
	b := q.addUp(cells).bill(g.view)
	b.Dimensions = slices.Sorted(maps.Keys(g.dimensions))
	return b
}

func (g *Gathered) whole() *Bill { return g.finish(g.query, slices.Values(g.cells)) }

// Bill makes one with more conditions, and fewer keys. It takes only keys that the requests were gathered by, and not Unit.
func (g *Gathered) Bill(where []facts.Attribute, by ...string) *Bill {
	return g.finish(g.query.Grouped(by...), func(yield func(*cell) bool) {
		for _, c := range g.cells {
			values := Values{g.query.By, strings.Split(c.values, "\x00")}
			if slices.ContainsFunc(where, func(condition facts.Attribute) bool { return values.Get(condition.Key) != condition.Value }) {
				continue
			}
			narrowed := *c
			narrowed.values = ""
			for _, key := range by {
				narrowed.values += values.Get(key) + "\x00"
			}
			if !yield(&narrowed) {
				return
			}
		}
	})
}
