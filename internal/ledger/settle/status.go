package settle

import (
	"context"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Status is what a ledger has. Its JSON names are API.
type Status struct {
	Schema    int   `json:"schema"`
	Records   int64 `json:"records"`
	Unsettled int64 `json:"unsettled_records"`
	// Requests and Calls count those that are settled.
	Requests int64 `json:"requests"`
	Calls    int64 `json:"calls"`
	// Prices is the SHA-256 of the texts of PriceFiles, one after the other.
	Prices     string   `json:"prices"`
	PriceFiles []string `json:"price_files"`
	// IsRepricing is set while stored requests have yet to get those prices.
	IsRepricing   bool      `json:"repricing"`
	Closed        []Closed  `json:"closed"`
	DeletedBefore time.Time `json:"deleted_before,omitzero"`
}

// Closed is some months that were closed together.
type Closed struct {
	// Through is the last of them.
	Through string    `json:"through"`
	At      time.Time `json:"closed_at"`
	// Prices is the digest of the prices that they keep, if they have any.
	Prices string `json:"prices"`
}

// ClosedBy describes a closing.
func ClosedBy(c sqlstore.Close) Closed {
	return Closed{monthOf(c.Until - 1), c.At.AsTime().Truncate(time.Second), c.Prices}
}

// Status only reads, and takes a ledger of any version.
func (l *Ledger) Status(ctx context.Context) (s Status, err error) {
	err = l.db.View(ctx, func(tx *sqlstore.Tx) error {
		counts := tx.Counts()
		s = Status{
			Schema: tx.Version, Records: counts.Records, Unsettled: counts.Unsettled, Requests: counts.Requests, Calls: counts.Calls,
			Prices: tx.Prices, IsRepricing: tx.PricedUntil != sqlstore.Forever,
		}
		if tx.DeletedBefore != 0 {
			s.DeletedBefore = tx.DeletedBefore.AsTime()
		}
		for _, c := range tx.Closes() {
			s.Closed = append(s.Closed, ClosedBy(c))
		}
		if tx.Prices != "" {
			files, err := priceFiles(tx, tx.Prices)
			for _, file := range files {
				s.PriceFiles = append(s.PriceFiles, file.Name)
			}
			tx.Fail(err)
		}
		return tx.Err()
	})
	return s, err
}
