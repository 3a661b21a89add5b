package settle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// ErrClosed means that the month was closed before.
var ErrClosed = errors.New("the month is closed already")

// UnpricedError refuses to close months that have so many requests without a price.
type UnpricedError int64

func (e UnpricedError) Error() string { return fmt.Sprintf("requests without a price: %d", int64(e)) }

// CheckEnded refuses a month that may still get use. It is given by its start.
func CheckEnded(month, now time.Time) error {
	if end := month.AddDate(0, 1, 0); now.Before(end) {
		return fmt.Errorf("%s has not ended; it can be closed from %s UTC", month.Format(MonthLayout), end.Format(time.DateTime))
	}
	return nil
}

// Close settles the ledger, and closes a month and all before it.
func (l *Ledger) Close(ctx context.Context, month, now time.Time, allowUnpriced bool) error {
	if err := CheckEnded(month, now); err != nil {
		return err
	}
	until := pcommon.NewTimestampFromTime(month.AddDate(0, 1, 0))
	return insist(func() error {
		if err := l.Settle(ctx, func(Progress) {}); err != nil {
			return err
		}
		return l.change(ctx, func(tx *sqlstore.Tx) func(*sqlstore.Tx) {
			switch unpriced := l.unpriced(tx, until); {
			case until <= tx.ClosedUntil:
				tx.Fail(ErrClosed)
			case tx.PricedUntil != sqlstore.Forever:
				tx.Fail(sqlstore.ErrRaced)
			case unpriced > 0 && !allowUnpriced:
				tx.Fail(UnpricedError(unpriced))
			}
			return func(tx *sqlstore.Tx) { tx.AddClose(until, pcommon.NewTimestampFromTime(now)) }
		})
	})
}

// unpriced counts the requests without a price in the open months before a time.
func (l *Ledger) unpriced(tx *sqlstore.Tx, until pcommon.Timestamp) (requests int64) {
	for total := range tx.Totals(sqlstore.Selection{From: tx.ClosedUntil, To: until}, false) {
		if class := l.cache.read(total.Class); !class.Tariff.IsPriced() && !class.OnlyDoubt {
			requests += max(0, total.Requests)
		}
	}
	return requests
}
