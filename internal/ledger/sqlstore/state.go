package sqlstore

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// State is what holds for the whole ledger.
type State struct {
	// Version is the schema's. In version 1 there is nothing but unsettled records.
	Version int
	// IsMigrating is set while records of version 1 have yet to be moved.
	IsMigrating bool
	// ClosedUntil is the start of the first open month, or 0.
	ClosedUntil pcommon.Timestamp
	// DeletedBefore is the time before which retention may have deleted records, or 0.
	DeletedBefore pcommon.Timestamp
	// LostBefore is the part of that which version 1 deleted, and of which no totals are left.
	LostBefore pcommon.Timestamp
	// Prices is the digest of the ledger's prices. Requests before PricedUntil have them.
	Prices      string
	PricedUntil pcommon.Timestamp

	generation, nextID int64
}

// Forever is after every record.
const Forever = pcommon.Timestamp(math.MaxInt64)

func (tx *Tx) readState() error {
	s := &tx.State
	switch s.Version = tx.version(); s.Version {
	case 0:
		tx.Fail(errNoLedger)
	case 1:
		s.IsMigrating, s.PricedUntil = true, Forever
		tx.scan(tx.build("SELECT deleted_before_unix_nano FROM agent_ledger_retention"), &s.DeletedBefore)
		s.LostBefore = s.DeletedBefore
	default:
		s.IsMigrating = tx.hasTable(movingTable)
		tx.scan(tx.build("SELECT generation, next_id, closed_until, deleted_before, lost_before, prices, priced_until FROM agent_ledger_state"),
			&s.generation, &s.nextID, &s.ClosedUntil, &s.DeletedBefore, &s.LostBefore, &s.Prices, &s.PricedUntil)
	}
	return tx.err
}

func (tx *Tx) writeState() {
	tx.exec("UPDATE agent_ledger_state SET next_id = $1, closed_until = $2, deleted_before = $3, prices = $4, priced_until = $5",
		tx.nextID, signed(tx.ClosedUntil), signed(tx.DeletedBefore), tx.Prices, signed(tx.PricedUntil))
}

// newID returns a number that no trace, record, group or class has.
func (tx *Tx) newID() int64 {
	tx.nextID++
	return tx.nextID - 1
}

// Close is one closing of months.
type Close struct {
	// Until is the start of the first month that it left open.
	Until, At pcommon.Timestamp
	// Prices is the digest of the prices that its months keep.
	Prices string
}

// Closes returns them in order.
func (tx *Tx) Closes() (closes []Close) {
	if tx.ClosedUntil == 0 {
		return nil
	}
	var c Close
	for range tx.query(tx.build("SELECT closed_until, closed_at, prices FROM agent_ledger_closes ORDER BY 1"), &c.Until, &c.At, &c.Prices) {
		closes = append(closes, c)
	}
	return closes
}

// AddClose closes the months before a time, with the ledger's prices.
func (tx *Tx) AddClose(until, at pcommon.Timestamp) {
	tx.ClosedUntil = until
	tx.exec("INSERT INTO agent_ledger_closes VALUES ($1, $2, $3)", signed(until), signed(at), tx.Prices)
}

// PriceFiles returns what was stored under a digest.
func (tx *Tx) PriceFiles(digest string) (files []byte) {
	tx.scan(tx.build("SELECT files FROM agent_ledger_prices WHERE digest = ?", digest), &files)
	return files
}

// SetPrices stores price files, and makes them the ledger's.
func (tx *Tx) SetPrices(digest string, files []byte) {
	tx.Prices = digest
	tx.exec("INSERT INTO agent_ledger_prices VALUES ($1, $2) ON CONFLICT DO NOTHING", digest, files)
}

// Counts are how many of each thing the ledger has.
type Counts struct{ Records, Unsettled, Requests, Calls int64 }

// Counts counts them.
func (tx *Tx) Counts() (c Counts) {
	c.Unsettled = tx.Unsettled()
	if tx.Version > 1 {
		tx.scan(tx.build(`SELECT (SELECT count(*) FROM agent_ledger_records), (SELECT coalesce(sum(requests), 0) FROM agent_ledger_totals),
(SELECT count(*) FROM agent_ledger_calls WHERE outcome <> '')`), &c.Records, &c.Requests, &c.Calls)
	}
	c.Records += c.Unsettled
	return c
}
