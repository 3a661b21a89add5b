package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Erased takes the place of a value that has been erased.
const Erased = "erased"

// Erasure is the rows that have some value of a dimension, as they will be without it.
type Erasure struct {
	groups  map[int64]*Group
	records map[int64]*record.Record
}

// Size returns how many groups and records have the value.
func (e *Erasure) Size() (groups, records int) { return len(e.groups), len(e.records) }

// PlanErasure finds the value in the settled tables.
func (tx *Tx) PlanErasure(pair facts.Attribute) *Erasure {
	e := &Erasure{groups: map[int64]*Group{}, records: map[int64]*record.Record{}}
	member, l := record.Member(pair.Key, pair.Value), tx.loader()
	s := tx.build("SELECT id FROM agent_ledger_groups WHERE ")
	for _, id := range tx.ids(s.add(s.dimensionsContain(), member)) {
		e.groups[id] = l.group(id)
	}
	l.load()
	for id, g := range e.groups {
		if g.Dimensions.Get(pair.Key) != pair.Value {
			delete(e.groups, id)
		}
		g.Dimensions = erase(g.Dimensions, pair)
	}
	// The facts of schema 1 have inherited values in them.
	s = tx.build("SELECT " + recordColumns + ", id FROM agent_ledger_records WHERE ")
	s.add(s.dimensionsContain(), member)
	if tx.postgres {
		s.add(" OR position(?::bytea IN facts) > 0", []byte(pair.Value))
	} else {
		s.add(" OR instr(facts, ?) > 0", []byte(pair.Value))
	}
	var row recordRow
	var id int64
	for range tx.query(s, append(row.columns(), &id)...) {
		r := row.record()
		r.Dimensions, r.Facts = erase(r.Dimensions, pair), eraseInFacts(r.Facts, pair)
		if r.Dimensions != row.Dimensions || !bytes.Equal(r.Facts, row.Facts) {
			e.records[id] = r
		}
	}
	return e
}

func erase(dimensions record.Dimensions, pair facts.Attribute) record.Dimensions {
	if dimensions.Get(pair.Key) != pair.Value {
		return dimensions
	}
	return record.DimensionsOf(slices.Insert(dimensions.Pairs(), 0, facts.Attribute{Key: pair.Key, Value: Erased}))
}

func eraseInFacts(encoded []byte, pair facts.Attribute) []byte {
	spans, err := facts.Decode(nil, encoded)
	if err != nil {
		return record.Damaged // It may be anywhere in them.
	}
	var encoder facts.Encoder
	found := false
	for i := range spans {
		if at := slices.Index(spans[i].Inherited, pair); at >= 0 {
			spans[i].Inherited[at].Value, found = Erased, true
		}
		encoder.Add(&spans[i])
	}
	if !found {
		return encoded
	}
	return encoder.Take()
}

// Erase writes an erasure.
func (tx *Tx) Erase(e *Erasure) {
	for id, r := range e.records {
		tx.exec("UPDATE agent_ledger_records SET dimensions = $1, facts = $2 WHERE id = $3", string(r.Dimensions), r.Facts, id)
	}
	for id, g := range e.groups {
		// The digest would confirm a guess at the value.
		tx.exec("UPDATE agent_ledger_groups SET dimensions = $1, digest = NULL WHERE id = $2", string(g.Dimensions), id)
	}
}

// Vacuum writes the tables anew, so that no free page has what was deleted. Writers wait meanwhile.
func (db *DB) Vacuum(ctx context.Context) error {
	writer, _, err := db.pools()
	if err != nil {
		return err
	}
	if db.IsRemote() {
		_, err = writer.ExecContext(ctx, "VACUUM (FULL, ANALYZE) agent_ledger_inbox, agent_ledger_records, agent_ledger_groups")
		return explain(err)
	}
	if _, err := writer.ExecContext(ctx, "VACUUM"); err != nil {
		return err
	}
	var busy, pages, moved int
	if err := writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &moved); err != nil || busy == 0 {
		return err
	}
	return errors.New("a reader keeps the write-ahead log from being emptied; run the command again")
}
