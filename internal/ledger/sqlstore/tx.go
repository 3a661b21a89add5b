package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Tx is one transaction. Like a bufio.Writer it keeps its first error, after which it does nothing.
type Tx struct {
	State

	ctx      context.Context
	sql      *sql.Tx
	postgres bool
	err      error

	groups  map[int64]*Group
	classes map[int64]*Class
	texts   map[string]string
}

// Err returns the first error, or why the transaction's context has ended.
func (tx *Tx) Err() error { return cmp.Or(tx.err, tx.ctx.Err()) }

// Fail makes the transaction fail, unless it has already.
func (tx *Tx) Fail(err error) { tx.err = cmp.Or(tx.err, err) }

// exec returns how many rows the statement changed.
func (tx *Tx) exec(statement string, arguments ...any) (rows int64) {
	if tx.err != nil {
		return 0
	}
	result, err := tx.sql.ExecContext(tx.ctx, statement, arguments...)
	if err == nil {
		rows, err = result.RowsAffected()
	}
	tx.Fail(err)
	return rows
}

// query yields once for each row, which it has scanned into the columns. No other statement may run meanwhile.
func (tx *Tx) query(s *statement, columns ...any) iter.Seq[int] {
	return func(yield func(int) bool) {
		if tx.err != nil {
			return
		}
		rows, err := tx.sql.QueryContext(tx.ctx, s.text.String(), s.arguments...)
		if err != nil {
			tx.Fail(err)
			return
		}
		defer rows.Close()
		for n := 0; tx.err == nil && rows.Next(); n++ {
			if tx.Fail(rows.Scan(columns...)); tx.err != nil || !yield(n) {
				return
			}
		}
		tx.Fail(rows.Err())
	}
}

// scan reads the first row, and reports whether there is one.
func (tx *Tx) scan(s *statement, columns ...any) bool {
	for range tx.query(s, columns...) {
		return true
	}
	return false
}

// statement is SQL and its arguments. Text from traces is only ever an argument.
type statement struct {
	text      strings.Builder
	arguments []any
	postgres  bool
}

// build starts a statement, in which each ? stands for the next argument.
func (tx *Tx) build(text string, arguments ...any) *statement {
	return (&statement{postgres: tx.postgres}).add(text, arguments...)
}

func (s *statement) add(text string, arguments ...any) *statement {
	for _, argument := range arguments {
		var before string
		before, text, _ = strings.Cut(text, "?")
		s.arguments = append(s.arguments, argument)
		fmt.Fprintf(&s.text, "%s$%d", before, len(s.arguments))
	}
	s.text.WriteString(text)
	return s
}

// in adds a test for being one of the values, which are one argument however many they are.
func in[T int64 | string](s *statement, values []T) *statement {
	if s.postgres {
		return s.add(" = ANY(?)", values)
	}
	encoded, _ := json.Marshal(slices.Sorted(slices.Values(values))) // Numbers and texts cannot fail.
	if len(values) == 0 {
		encoded = []byte("[]")
	}
	return s.add(" IN (SELECT value FROM json_each(?))", string(encoded))
}

func (tx *Tx) run(s *statement) { tx.exec(s.text.String(), s.arguments...) }

// storable leaves out what PostgreSQL refuses in a text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
}

func signed(t pcommon.Timestamp) int64 { return int64(min(t, math.MaxInt64)) }

// parseID reads a trace or span id, which may be empty.
func parseID(into []byte, text string) bool {
	if len(text) != 2*len(into) {
		return text == ""
	}
	_, err := hex.Decode(into, []byte(text))
	return err == nil
}
