package sqlstore

import (
	"context"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Append commits the records, all or none. It only adds one row at the end of the inbox, so gateways need no coordination.
func (db *DB) Append(ctx context.Context, records []*record.Record) error {
	batch := record.Encode(records)
	return db.write(ctx, func(tx *Tx) error {
		tx.exec("INSERT INTO agent_ledger_inbox (records, batch) VALUES ($1, $2)", len(records), batch)
		return tx.err
	})
}

// Pending is some records that are not settled, and where they are.
type Pending struct {
	Records []*record.Record
	// More is set if there may be others.
	More bool

	batches []int64
	// movedUntil is the key of the last record that was read of version 1's.
	movedUntil *[2]string
	moved      bool
}

// IsEmpty reports whether there is nothing to do.
func (p *Pending) IsEmpty() bool { return len(p.batches) == 0 && p.movedUntil == nil && !p.moved }

// movingTable has the records of version 1 that have yet to be settled.
const movingTable = "agent_ledger_records_v1"

func (tx *Tx) oldTable() string {
	if tx.Version == 1 {
		return "agent_ledger_records"
	}
	return movingTable
}

// Pending returns the oldest unsettled records, up to about so many bytes.
func (tx *Tx) Pending(bytes int) (p Pending) {
	if tx.Version > 1 {
		var id int64
		var batch []byte
		taken := map[record.Key]bool{}
		for range tx.query(tx.build("SELECT id, batch FROM agent_ledger_inbox ORDER BY id LIMIT ?", max(1, bytes/leastBatchBytes)), &id, &batch) {
			records := record.Decode(batch)
			p.batches, p.Records = append(p.batches, id), append(p.Records, records...)
			if bytes -= weigh(len(batch), records, taken); bytes < leastBatchBytes {
				p.More = true
				return p
			}
		}
	}
	if tx.IsMigrating {
		tx.readOld(&p, max(1, bytes/leastBatchBytes))
	}
	return p
}

// leastBatchBytes is about the size of one record.
const leastBatchBytes = 400

// continuedWeight is how many times less a batch weighs for its records of traces that are taken already.
// Each step rebuilds its traces whole, so a large trace should take few steps.
const continuedWeight = 32

// weigh returns what a batch counts for, and marks its traces as taken.
func weigh(bytes int, records []*record.Record, taken map[record.Key]bool) int {
	fresh := 0
	for _, r := range records {
		if !taken[r.Key()] {
			fresh++
		}
	}
	for _, r := range records {
		taken[r.Key()] = true
	}
	return max(bytes*fresh/max(len(records), 1), bytes/continuedWeight, leastBatchBytes)
}

func (tx *Tx) readOld(p *Pending, limit int) {
	s := tx.build("SELECT "+recordColumns+", covered FROM "+tx.oldTable()+" ORDER BY trace_id, record_id LIMIT ?", limit)
	var row recordRow
	var covered bool
	count := 0
	for range tx.query(s, append(row.columns(), &covered)...) {
		count++
		p.movedUntil = &[2]string{row.traceID, row.ID}
		if !covered {
			r := row.record()
			r.Tenant = record.ParseTenant(string(r.Tenant))
			r.Dimensions = record.DimensionsOf(r.Dimensions.Pairs())
			p.Records = append(p.Records, r)
		}
	}
	p.More = count == limit
	p.moved = !p.More
}

// Remove takes records that have been settled out of the inbox.
func (tx *Tx) Remove(p *Pending) {
	if len(p.batches) > 0 {
		tx.run(in(tx.build("DELETE FROM agent_ledger_inbox WHERE id"), p.batches))
	}
	switch {
	case p.moved:
		tx.exec("DROP TABLE " + movingTable)
	case p.movedUntil != nil:
		tx.exec("DELETE FROM "+movingTable+" WHERE (trace_id, record_id) <= ($1, $2)", p.movedUntil[0], p.movedUntil[1])
	}
}

// Unsettled counts the records that are not settled.
func (tx *Tx) Unsettled() int64 {
	var inbox, old int64
	if tx.Version > 1 {
		tx.scan(tx.build("SELECT coalesce(sum(records), 0) FROM agent_ledger_inbox"), &inbox)
	}
	if tx.IsMigrating {
		tx.scan(tx.build("SELECT count(*) FROM "+tx.oldTable()+" WHERE NOT covered"), &old)
	}
	return inbox + old
}
