package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
)

// question is a command, and the check of its output against the generator's truth.
type question struct {
	name      string
	arguments []string
	check     func(output []byte) error
}

const (
	prices = `[{"id": "openai", "models": [{"id": "model-1", "match": {"equals": "model-1"}, "prices": {"input_mtok": 1.25, "output_mtok": 10}}]}]`
	// The same, for a hundred million tokens.
	inputPrice, outputPrice = 125, 1000
)

func (m *month) byTeam(name string, first, last int, arguments ...string) question {
	return question{name, append([]string{"bill", "--by", "team", "--format", "json"}, arguments...), func(output []byte) error {
		want := map[string]agenttest.Tokens{}
		for run := first; run < last; run++ {
			s := m.sample(run)
			tokens := want[s.team]
			tokens.Add(s.tokens)
			want[s.team] = tokens
		}
		got, err := readBill(output, "team", slices.Contains(arguments, "--prices"))
		if err == nil && !maps.Equal(got, want) {
			err = fmt.Errorf("the bill is %v, and not %v", got, want)
		}
		return err
	}}
}

// readBill returns each row's tokens, having checked its cost.
func readBill(output []byte, key string, isPriced bool) (map[string]agenttest.Tokens, error) {
	var b query.Bill
	if err := json.Unmarshal(output, &b); err != nil {
		return nil, err
	}
	rows := map[string]agenttest.Tokens{}
	for _, row := range b.Rows {
		rows[row.By[key]] = agenttest.Tokens{Input: row.InputTokens, Output: row.OutputTokens}
		want, got := big.NewRat(row.InputTokens*inputPrice+row.OutputTokens*outputPrice, 100_000_000), new(big.Rat)
		if row.Cost != nil {
			got.SetString(*row.Cost)
		}
		if isPriced && got.Cmp(want) != 0 || row.DoubtfulRequests > 0 {
			return nil, fmt.Errorf("%v costs %s, not %s, or has doubtful requests", row.By, got.FloatString(8), want.FloatString(8))
		}
	}
	return rows, nil
}

func (m *month) costliest(database, pricesPath string) question {
	arguments := []string{"bill", "--by", "trace", "--top", "10", "--prices", pricesPath, "--format", "json", database}
	return question{"bill --by trace --top 10 --prices", arguments, func(output []byte) error {
		got, err := readBill(output, "trace", true)
		if err != nil {
			return err
		}
		var all, listed []int64
		for run := range m.runs {
			tokens := m.sample(run).tokens
			all = append(all, -tokens.Input*inputPrice-tokens.Output*outputPrice)
			if got[m.traceID(run).String()] == tokens {
				listed = append(listed, all[run])
			}
		}
		slices.Sort(all)
		if slices.Sort(listed); !slices.Equal(listed, all[:10]) {
			return fmt.Errorf("%v are not the ten costliest runs", got)
		}
		return nil
	}}
}

func (m *month) calls(name string, first, last int, arguments ...string) question {
	return question{name, append([]string{"calls", "--format", "csv"}, arguments...), func(output []byte) error {
		want := 0
		for run := first; run < last; run++ {
			want += len(m.sample(run).calls)
		}
		if got := bytes.Count(output, []byte("\n")) - 1; got != want {
			return fmt.Errorf("%d calls are listed, and not %d", got, want)
		}
		return nil
	}}
}

// otherQueries have no target. They show that none costs much more than the month's bill.
func (m *month) otherQueries(database, lines, pricesPath string) []question {
	// No run lasts until the next one starts.
	first, last := m.runs/2, m.runs/2+m.runs/30/24
	anHour := []string{"--from", m.start(first).Format(time.RFC3339Nano), "--to", m.start(last).Format(time.RFC3339Nano), database}
	traceWith := func(name, outcome string) question {
		run := first
		for !slices.ContainsFunc(m.sample(run).calls, func(c agenttest.Call) bool { return c.Outcome == outcome }) {
			run++
		}
		return m.calls(name, run, run+1, "--trace", m.traceID(run).String(), database)
	}
	return []question{
		m.byTeam("bill --by team --prices", 0, m.runs, "--prices", pricesPath, database),
		m.byTeam("bill --by team, November", 0, m.runs, "--from", "2026-11", "--to", "2026-12", database),
		m.byTeam("bill --by team, an hour", first, last, anHour...),
		m.costliest(database, pricesPath),
		m.calls("calls", 0, m.runs, database),
		m.calls("calls, an hour", first, last, anHour...),
		traceWith("calls --trace", "executed"),
		traceWith("calls --trace, a call with no span", "unknown"),
		m.byTeam("bill --by team, from JSON lines", 0, m.runs, lines),
	}
}
