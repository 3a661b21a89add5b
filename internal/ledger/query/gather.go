package query

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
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
	conditions, known, packer := q.conditions(), map[cellKey]*cell{}, packer{Gathered: g, toldApart: toldApart}
	byRequest := slices.Contains(q.By, Request)
	for e := range entries {
		s := subjectOf(e)
		if q.Among != nil && !q.Among[s.trace] || !s.meets(conditions) {
			continue
		}
		key := cellKey{values: packer.pack(&s), class: e.Class}
		if !e.Class.Tariff.IsPriced() {
			key.provider, key.model = e.Group.Provider, e.Group.Model
		}
		c := known[key]
		if c == nil {
			c = &cell{cellKey: key, first: First{Time: sqlstore.Forever}}
			known[key], g.cells = c, append(g.cells, c)
			if g.unfinished = len(g.cells)%growthStep == 0 && q.MayGrow != nil && !q.MayGrow(len(g.cells)); g.unfinished {
				break
			}
		}
		c.add(e, byRequest)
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

// packer gives an entry's values. Days come in order and groups come again and again, so it remembers both.
type packer struct {
	*Gathered
	toldApart map[string][]string
	// ofDimensions has the values of the keys that are dimensions.
	ofDimensions map[record.Dimensions][]string
	time         pcommon.Timestamp
	day          string
	packed       []byte
}

func (p *packer) pack(s *subject) string {
	own := p.dimensionValues(s)
	p.packed = p.packed[:0]
	for i, key := range p.query.By {
		switch {
		case own[i] != "":
			p.packed = append(p.packed, own[i]...)
		case key == Day:
			if p.day == "" || p.time != s.time {
				p.time, p.day = s.time, s.value(Day)
			}
			p.packed = append(p.packed, p.day...)
		default:
			p.packed = append(p.packed, p.fold(key, s.value(key))...)
		}
		p.packed = append(p.packed, 0)
	}
	return string(p.packed)
}

func (p *packer) fold(key, value string) string {
	if apart, isFolded := p.toldApart[key]; isFolded && !slices.Contains(apart, value) {
		return Others
	}
	return value
}

// dimensionValues also notes which dimensions there are.
func (p *packer) dimensionValues(s *subject) []string {
	if values, known := p.ofDimensions[s.group.Dimensions]; known {
		return values
	}
	if p.ofDimensions == nil || len(p.ofDimensions) >= growthStep {
		p.ofDimensions = map[record.Dimensions][]string{}
	}
	for _, pair := range s.group.Dimensions.Pairs() {
		p.dimensions[KeyOf(pair.Key)] = true
	}
	values := make([]string, len(p.query.By))
	for i, key := range p.query.By {
		if _, isDimension := DimensionOf(key); isDimension {
			values[i] = p.fold(key, s.value(key))
		}
	}
	p.ofDimensions[s.group.Dimensions] = values
	return values
}
