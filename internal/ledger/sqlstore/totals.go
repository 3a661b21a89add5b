package sqlstore

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/hex"
	"errors"
	"iter"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Total is what one day's requests of one group and class come to.
type Total struct {
	// Day counts from 1970-01-01, in UTC.
	Day int64
	Amount
}

// DayLength is that of a day in UTC.
const DayLength = pcommon.Timestamp(24 * time.Hour)

// DayOf returns the day of a time.
func DayOf(t pcommon.Timestamp) int64 { return int64(t / DayLength) }

type totalKey struct{ day, group, class int64 }

// Add adds so many times the other.
func (a *Amount) Add(other *Amount, times int64) {
	a.Requests += times * other.Requests
	a.Stated += times * other.Stated
	a.Cost += float64(times) * other.Cost
	a.Usage.Add(other.Usage, times)
}

// IsZero reports whether the amount is of no request.
func (a *Amount) IsZero() bool { return a.Requests == 0 && a.Stated == 0 && !a.Any() }

// pack writes a total as numbers that spaces separate, then its Detail in hexadecimal, then a semicolon.
func pack(key totalKey, a *Amount) string {
	packed := make([]byte, 0, 64)
	for _, number := range slices.Concat([]int64{key.group, key.class, a.Requests, a.Stated}, a.Tokens[:]) {
		packed = append(strconv.AppendInt(packed, number, 10), ' ')
	}
	return string(append(hex.AppendEncode(packed, []byte(a.Detail)), ';'))
}

var errDamagedTotal = errors.New("a row of agent_ledger_totals is damaged")

// unpack reads the first total, and returns the rest.
func unpack(packed []byte, key *totalKey, a *Amount) (rest []byte, err error) {
	t := &a.Tokens
	for _, number := range [...]*int64{&key.group, &key.class, &a.Requests, &a.Stated, &t[0], &t[1], &t[2], &t[3], &t[4]} {
		end := bytes.IndexByte(packed, ' ')
		if end == 1 && packed[0] == '0' { // Most are.
			*number = 0
		} else if *number, err = strconv.ParseInt(string(packed[:max(0, end)]), 10, 64); err != nil {
			return nil, errDamagedTotal
		}
		packed = packed[end+1:]
	}
	digits, rest, _ := bytes.Cut(packed, []byte(";"))
	detail, err := hex.AppendDecode(nil, digits)
	a.Detail = usage.Detail(detail)
	return rest, err
}

// Totals yields those of the days that begin in the selection's period. Each is valid until the next.
// Unless byDay is set, it adds up the days of each month, and gives the sum the first of them. Costs are not read.
func (tx *Tx) Totals(sel Selection, byDay bool) iter.Seq[*Total] {
	return func(yield func(*Total) bool) {
		join := "group_concat(packed, '')"
		if tx.postgres {
			join = "string_agg(packed, '')"
		}
		first, end := DayOf(sel.From+DayLength-1), DayOf(pcommon.Timestamp(sel.end()-1))+1
		sums, groups := totalSums{byDay: byDay, positions: map[totalKey]int{}}, tx.groupFilter(&sel).ifFew()
		for day := first; tx.Err() == nil; day++ {
			var next sql.NullInt64
			tx.scan(tx.build("SELECT min(day) FROM agent_ledger_totals WHERE day >= ? AND day < ?", day, end), &next)
			day = next.Int64
			if !next.Valid || byDay || monthOf(day) != sums.month {
				if !sums.flush(tx, yield) || !next.Valid {
					return
				}
			}
			var packed []byte
			s := tx.build("SELECT "+join+" FROM agent_ledger_totals r WHERE day = ?", day)
			groups.add(s, "r.group_id")
			tx.scan(s, &packed)
			tx.Fail(sums.add(day, packed))
		}
	}
}

func monthOf(day int64) string { return time.Unix(day*86400, 0).UTC().Format("2006-01") }

// totalSums adds up the totals of some days of one month.
type totalSums struct {
	byDay     bool
	month     string
	positions map[totalKey]int
	keys      []totalKey
	totals    []Total
}

func (s *totalSums) add(day int64, packed []byte) (err error) {
	s.month = monthOf(day)
	for len(packed) > 0 && err == nil {
		var key totalKey
		var read Amount
		packed, err = unpack(packed, &key, &read)
		if i, known := s.positions[key]; known {
			s.totals[i].Add(&read, 1)
			continue
		}
		if !s.byDay {
			s.positions[key] = len(s.totals)
		}
		s.keys, s.totals = append(s.keys, key), append(s.totals, Total{day, read})
	}
	return err
}

func (s *totalSums) flush(tx *Tx, yield func(*Total) bool) bool {
	l := tx.loader()
	for i, key := range s.keys {
		s.totals[i].Group, s.totals[i].Class = l.group(key.group), l.class(key.class)
	}
	l.load()
	for i := range s.totals {
		if tx.err != nil || !yield(&s.totals[i]) {
			return false
		}
	}
	clear(s.positions)
	s.keys, s.totals = s.keys[:0], s.totals[:0]
	return true
}

const totalColumns = "day, group_id, class_id, requests, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, cost, packed"

// addTotals adds the differences to what is stored.
func (tx *Tx) addTotals(differences []Total, groups map[*Group]int64, classes map[*Class]int64) {
	sums, groupsByDay := map[totalKey]*Amount{}, map[int64][]int64{}
	for i := range differences {
		d := &differences[i]
		key := totalKey{d.Day, groups[d.Group], classes[d.Class]}
		if sums[key] == nil {
			sums[key] = &Amount{}
			groupsByDay[key.day] = append(groupsByDay[key.day], key.group)
		}
		sums[key].Add(&d.Amount, 1)
	}
	for day, wanted := range groupsByDay {
		var stored Amount
		var packed sql.RawBytes
		for range tx.query(in(tx.build("SELECT cost, packed FROM agent_ledger_totals WHERE day = ? AND group_id", day), wanted), &stored.Cost, &packed) {
			key := totalKey{day: day}
			_, err := unpack(packed, &key, &stored)
			if tx.Fail(err); sums[key] != nil {
				sums[key].Add(&stored, 1)
			}
		}
	}
	var kept, emptied []totalKey
	for key, sum := range sums {
		if sum.IsZero() {
			emptied = append(emptied, key)
		} else {
			kept = append(kept, key)
		}
	}
	tx.deleteRows("agent_ledger_totals", "day, group_id, class_id", len(emptied), func(values []any, i int) []any {
		return append(values, emptied[i].day, emptied[i].group, emptied[i].class)
	})
	slices.SortFunc(kept, func(a, b totalKey) int { return cmp.Or(cmp.Compare(a.day, b.day), cmp.Compare(a.group, b.group)) })
	tx.insert("agent_ledger_totals", totalColumns, replacing(totalColumns, 3), len(kept), func(values []any, i int) []any {
		key, sum := kept[i], sums[kept[i]]
		t := &sum.Tokens
		return append(values, key.day, key.group, key.class, sum.Requests,
			t[usage.Input], t[usage.Output], t[usage.CacheRead], t[usage.CacheWrite], t[usage.Reasoning], sum.Cost, pack(key, sum))
	})
}
