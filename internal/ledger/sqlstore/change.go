package sqlstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Change is rows to add, and stored rows that go.
type Change struct {
	// Requests replace any stored rows with their trace, id and revision. Those are in ReplacedRequests.
	Requests, ReplacedRequests, DeletedRequests []*Request
	Calls, DeletedCalls                         []*Call
	// DeletedFindings are all of their traces'.
	Findings, DeletedFindings []*Finding
	// Totals are differences beyond those that the requests make.
	Totals []Total
}

// Apply writes a change, and the difference that it makes to the daily totals. Its traces must have been stored.
func (tx *Tx) Apply(c *Change) {
	differences := slices.Clone(c.Totals)
	for _, r := range c.Requests {
		differences = append(differences, Total{DayOf(r.Time), r.Amount})
	}
	for _, r := range slices.Concat(c.ReplacedRequests, c.DeletedRequests) {
		differences = append(differences, Total{DayOf(r.Time), r.Negated()})
	}
	var groups []*Group
	var classes []*Class
	for i := range differences {
		groups, classes = append(groups, differences[i].Group), append(classes, differences[i].Class)
	}
	for _, call := range c.Calls {
		groups = append(groups, call.Group)
	}
	for _, f := range c.Findings {
		groups = append(groups, f.Group)
	}
	groupIDs, classIDs := tx.groupIDs(groups), tx.classIDs(classes)
	tx.putRequests(c, groupIDs, classIDs)
	tx.putCalls(c, groupIDs)
	tx.putFindings(c, groupIDs)
	tx.addTotals(differences, groupIDs, classIDs)
}

// Negated returns what takes the amount back.
func (a *Amount) Negated() Amount {
	negated := Amount{Group: a.Group, Class: a.Class}
	negated.Add(a, -1)
	return negated
}

// replacing returns the clause by which a row replaces the one with its key, which is the first so many columns.
func replacing(columns string, keyWidth int) string {
	names := strings.Split(columns, ", ")
	var settings []string
	for _, name := range names[keyWidth:] {
		settings = append(settings, name+" = excluded."+name)
	}
	return "ON CONFLICT (" + strings.Join(names[:keyWidth], ", ") + ") DO UPDATE SET " + strings.Join(settings, ", ")
}

// deleteRows deletes so many rows by their keys, which are numbers.
func (tx *Tx) deleteRows(table, key string, count int, appendKey func(values []any, i int) []any) {
	if count == 0 {
		return
	}
	rows := make([][]any, count)
	for i := range rows {
		rows[i] = appendKey(nil, i)
	}
	encoded, _ := json.Marshal(rows) // Numbers cannot fail.
	var members []string
	for i := range rows[0] {
		members = append(members, fmt.Sprintf("CAST(value ->> %d AS BIGINT)", i))
	}
	each := "json_each($1)"
	if tx.postgres {
		each = "json_array_elements($1::text::json)"
	}
	tx.exec("DELETE FROM "+table+" WHERE ("+key+") IN (SELECT "+strings.Join(members, ", ")+" FROM "+each+")", string(encoded))
}
