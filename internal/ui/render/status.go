package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// StatusText says what a ledger has.
func StatusText(w io.Writer, s settle.Status) error {
	prices, closed := "none; `agentcontract ledger prices` stores them", "none"
	if s.Prices != "" {
		prices = fmt.Sprintf("%s (SHA-256 %s)", display.Plain(strings.Join(s.PriceFiles, ", ")), s.Prices)
	}
	if s.IsRepricing {
		prices += ", which are being applied"
	}
	schema := strconv.Itoa(s.Schema)
	if s.Schema < sqlstore.Version {
		schema += "; a gateway or `agentcontract ledger settle` migrates it"
	}
	rows := [][]string{
		{"schema", schema},
		{"records", display.Number(s.Records)},
		{"unsettled", display.Number(s.Unsettled)},
		{"requests", display.Number(s.Requests)},
		{"calls", display.Number(s.Calls)},
		{"prices", prices},
	}
	for _, c := range s.Closed {
		closed = fmt.Sprintf("through %s, on %s UTC, with prices %s", c.Through, c.At.Format(time.DateTime), cmp.Or(c.Prices, "none"))
		rows = append(rows, []string{"closed", closed})
	}
	if len(s.Closed) == 0 {
		rows = append(rows, []string{"closed", closed})
	}
	if !s.DeletedBefore.IsZero() {
		rows = append(rows, []string{"retention", "has deleted traces from before " + s.DeletedBefore.Format(time.DateTime) + " UTC"})
	}
	return writeLines(w, display.Table(rows, 2))
}
