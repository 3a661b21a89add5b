package sqlstore

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Group says whose some requests, calls or findings are.
type Group struct {
	Service, Agent, Provider, Model string
	Dimensions                      record.Dimensions
}

// Class is all else that some requests have in common. Only SQL reads the fields beside Text.
type Class struct {
	Priced                  bool
	Doubt, Tier, UsageMonth string
	Text                    string
}

func digestOf(texts ...string) int64 {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// maxLoaded bounds the groups that a long reading keeps.
const maxLoaded = 100_000

// loader gathers the ids of the groups and classes that some rows name.
type loader struct {
	*Tx
	groupIDs, classIDs []int64
}

func (tx *Tx) loader() *loader {
	if tx.groups == nil || len(tx.groups) > maxLoaded {
		tx.groups, tx.classes, tx.texts = map[int64]*Group{}, map[int64]*Class{}, map[string]string{}
	}
	return &loader{Tx: tx}
}

// group returns the place where the group will be once load has been called.
func (l *loader) group(id int64) *Group {
	group := l.groups[id]
	if group == nil {
		group = &Group{Dimensions: record.None}
		l.groups[id] = group
		l.groupIDs = append(l.groupIDs, id)
	}
	return group
}

func (l *loader) class(id int64) *Class {
	class := l.classes[id]
	if class == nil {
		class = &Class{}
		l.classes[id] = class
		l.classIDs = append(l.classIDs, id)
	}
	return class
}

// shared returns the one copy of a text that many groups have.
func (l *loader) shared(text string) string {
	if _, known := l.texts[text]; !known {
		l.texts[text] = text
	}
	return l.texts[text]
}

func (l *loader) load() {
	var id int64
	if len(l.groupIDs) > 0 {
		var g Group
		s := in(l.build("SELECT id, service, agent, provider, model, dimensions FROM agent_ledger_groups WHERE id"), l.groupIDs)
		for range l.query(s, &id, &g.Service, &g.Agent, &g.Provider, &g.Model, &g.Dimensions) {
			*l.groups[id] = Group{l.shared(g.Service), l.shared(g.Agent), l.shared(g.Provider), l.shared(g.Model), record.Dimensions(l.shared(string(g.Dimensions)))}
		}
	}
	if len(l.classIDs) > 0 {
		var c Class
		s := in(l.build("SELECT id, priced, doubt, tier, usage_month, class FROM agent_ledger_classes WHERE id"), l.classIDs)
		for range l.query(s, &id, &c.Priced, &c.Doubt, &c.Tier, &c.UsageMonth, &c.Text) {
			*l.classes[id] = c
		}
	}
	l.groupIDs, l.classIDs = nil, nil
}

// idsOf returns the id of each value in a table that has a digest of each, and adds those that are new.
func idsOf[T comparable](tx *Tx, table, columns string, values []*T, digest func(*T) int64, appendRow func([]any, *T) []any) map[*T]int64 {
	digests, byDigest := map[*T]int64{}, map[int64]int64{}
	for _, value := range values {
		if _, known := digests[value]; !known {
			digests[value] = digest(value)
		}
	}
	var id, found int64
	for range tx.query(in(tx.build("SELECT id, digest FROM "+table+" WHERE digest"), slices.Collect(maps.Values(digests))), &id, &found) {
		byDigest[found] = id
	}
	ids := make(map[*T]int64, len(digests))
	var added []*T
	for _, value := range values {
		if byDigest[digests[value]] == 0 {
			byDigest[digests[value]] = tx.newID()
			added = append(added, value)
		}
		ids[value] = byDigest[digests[value]]
	}
	tx.insert(table, "id, digest, "+columns, "", len(added), func(row []any, i int) []any {
		return appendRow(append(row, ids[added[i]], digests[added[i]]), added[i])
	})
	return ids
}

func (tx *Tx) groupIDs(groups []*Group) map[*Group]int64 {
	return idsOf(tx, "agent_ledger_groups", "service, agent, provider, model, dimensions", groups,
		func(g *Group) int64 { return digestOf(g.Service, g.Agent, g.Provider, g.Model, string(g.Dimensions)) },
		func(row []any, g *Group) []any {
			return append(row, g.Service, g.Agent, g.Provider, g.Model, string(g.Dimensions))
		})
}

func (tx *Tx) classIDs(classes []*Class) map[*Class]int64 {
	return idsOf(tx, "agent_ledger_classes", "priced, doubt, tier, usage_month, class", classes,
		func(c *Class) int64 { return digestOf(c.Text) },
		func(row []any, c *Class) []any {
			return append(row, c.Priced, c.Doubt, storable(c.Tier), c.UsageMonth, c.Text)
		})
}

// Selection narrows what is read. It only saves work: a reader must still test each row. Its zero value is everything.
type Selection struct {
	// From is included, and To is not. Zero is no bound.
	From, To pcommon.Timestamp
	// Trace is the start of a trace id, in lower case.
	Trace string
	// Traces, if not nil, are the only ones wanted.
	Traces []int64
	// Group has the values that are wanted. Those that are empty may be anything.
	Group Group
	// Without has the dimensions that must have no value.
	Without []string
	// Doubt, Tier and OnlyUnpriced narrow requests by their class.
	Doubt, Tier  string
	OnlyUnpriced bool
}

// Includes reports whether a time is in the selection's period.
func (sel *Selection) Includes(t pcommon.Timestamp) bool {
	return t >= sel.From && (sel.To == 0 || t < sel.To)
}

// ofClass adds the conditions on a request's class.
func (sel *Selection) ofClass(s *statement) {
	const start = " AND r.class_id + 0 IN (SELECT id FROM agent_ledger_classes WHERE "
	if sel.Doubt != "" {
		s.add(start+"doubt = ?)", storable(sel.Doubt))
	}
	if sel.Tier != "" {
		s.add(start+"tier = ?)", storable(sel.Tier))
	}
	if sel.OnlyUnpriced {
		s.add(start + "NOT priced)")
	}
}

func (sel *Selection) end() int64 { return signed(cmp.Or(sel.To, Forever)) }

// ofTraces adds the conditions on a row's trace.
func (sel *Selection) ofTraces(s *statement) {
	if sel.Trace != "" {
		s.add(" AND r.trace IN (SELECT id FROM agent_ledger_traces WHERE trace_key >= ? AND trace_key < ?)", sel.Trace, sel.Trace+"g")
	}
	if sel.Traces != nil {
		in(s.add(" AND r.trace"), sel.Traces)
	}
}

// groupFilter has the groups that a selection asks for, unless it asks for all.
type groupFilter struct {
	narrows bool
	ids     []int64
}

func (tx *Tx) groupFilter(sel *Selection) groupFilter {
	g := sel.Group
	if g == (Group{}) && len(sel.Without) == 0 {
		return groupFilter{}
	}
	s := tx.build("SELECT id FROM agent_ledger_groups WHERE TRUE")
	for name, value := range map[string]string{"service": g.Service, "agent": g.Agent, "provider": g.Provider, "model": g.Model} {
		if value != "" {
			s.add(" AND "+name+" = ?", storable(value))
		}
	}
	for _, pair := range g.Dimensions.Pairs() {
		s.add(" AND "+s.dimensionsContain(), record.Member(pair.Key, pair.Value))
	}
	for _, key := range sel.Without {
		s.add(" AND NOT "+s.dimensionsContain(), strings.TrimSuffix(record.Member(key, ""), `"`))
	}
	return groupFilter{true, tx.ids(s)}
}

// maxRepeated is the most groups that are worth naming in each of many statements.
const maxRepeated = 2000

// ifFew is for a reading of many statements. Its reader tests each row anyway.
func (f groupFilter) ifFew() groupFilter {
	f.narrows = f.narrows && len(f.ids) <= maxRepeated
	return f
}

// add takes r.group_id, or an expression of it that keeps the database from choosing an index by it.
func (f groupFilter) add(s *statement, column string) {
	if f.narrows {
		in(s.add(" AND "+column), f.ids)
	}
}

// dimensionsContain returns a test for whether the next argument is part of a row's dimensions.
func (s *statement) dimensionsContain() string {
	if s.postgres {
		return "strpos(dimensions, ?) > 0"
	}
	return "instr(dimensions, ?) > 0"
}

// byTime yields the bounds of consecutive pages of a table, so that other statements can run between them.
func (tx *Tx) byTime(table string, sel Selection, rows int) iter.Seq2[int64, int64] {
	return func(yield func(from, to int64) bool) {
		for from := signed(sel.From); from < sel.end() && tx.Err() == nil; {
			to := sel.end()
			if sel.Trace == "" && sel.Traces == nil {
				var last int64
				if tx.scan(tx.build("SELECT time_unix_nano FROM "+table+" WHERE time_unix_nano >= ? ORDER BY 1 LIMIT 1 OFFSET ?", from, rows), &last) {
					to = min(to, last+1)
				}
			}
			if !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// during adds the conditions on a row's time. With a few traces in view, the index of times would be the slower way.
func (sel *Selection) during(s *statement, from, to int64) {
	column := "r.time_unix_nano"
	if sel.Trace != "" || sel.Traces != nil {
		column += " + 0"
	}
	s.add(column+" >= ? AND "+column+" < ?", from, to)
}
