package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

// totals are the fields that a bill's total and a report's summary share.
type totals struct {
	Requests   int64              `json:"requests"`
	Input      int64              `json:"input_tokens"`
	Output     int64              `json:"output_tokens"`
	CacheRead  int64              `json:"cache_read_tokens"`
	CacheWrite int64              `json:"cache_write_tokens"`
	Reasoning  int64              `json:"reasoning_tokens"`
	Units      map[string]float64 `json:"units"`
	Cost       string             `json:"cost"`
	Unpriced   int64              `json:"unpriced_requests"`
	Doubtful   int64              `json:"doubtful_requests"`
}

type row struct {
	By map[string]string
	totals
}

type caveats struct {
	Doubts   []struct{ Reason string }
	Warnings []string
}

func (c caveats) reasons() (reasons []string) {
	for _, d := range c.Doubts {
		reasons = append(reasons, d.Reason)
	}
	return reasons
}

type bill struct {
	Total     totals
	Rows      []row
	OtherRows int `json:"other_rows"`
	Unpriced  []query.Unpriced
	caveats
}

// call is a JSON object, so that a test sees every field.
type call = map[string]any

type report struct {
	Summary  totals
	Groups   []row
	Services []struct {
		Name string
		totals
	}
	Traces []struct {
		TraceID  string `json:"trace_id"`
		Calls    []call
		Findings []check.Finding
		totals
	}
	Unpriced []query.Unpriced
	caveats
}

func (r *report) calls() (calls []call) {
	for _, trace := range r.Traces {
		calls = append(calls, trace.Calls...)
	}
	return calls
}

// remaining names the rules of a level whose findings are not repaired.
func (r *report) remaining(level rules.Level) (names []string) {
	for _, trace := range r.Traces {
		for _, f := range trace.Findings {
			if f.Level == level && !f.Repaired && !slices.Contains(names, f.Rule) {
				names = append(names, f.Rule)
			}
		}
	}
	return names
}

func billOf(t *testing.T, arguments ...string) (b bill) {
	done := cli("", append([]string{"bill", "--format", "json"}, arguments...)...)
	require.Zero(t, done.status, done.stderr)
	require.NoError(t, json.Unmarshal([]byte(done.stdout), &b))
	return b
}

func callsOf(t *testing.T, arguments ...string) []call {
	done := cli("", append([]string{"calls", "--format", "json"}, arguments...)...)
	require.Zero(t, done.status, done.stderr)
	var audit struct{ Calls []call }
	require.NoError(t, json.Unmarshal([]byte(done.stdout), &audit))
	return audit.Calls
}

func reportOf(t *testing.T, stdin string, arguments ...string) *report {
	done := cli(stdin, append([]string{"check", "--format", "json"}, arguments...)...)
	var r report
	require.NoError(t, json.Unmarshal([]byte(done.stdout), &r), done.stderr)
	assert.Equal(t, min(1, len(r.remaining(rules.Error))), done.status)
	return &r
}

func checkOf(t *testing.T, input string, flags ...string) *report {
	return reportOf(t, input, append([]string{"-"}, flags...)...)
}

// tableIn returns the values in one table of a page's overview, by row and column.
func tableIn(t *testing.T, page, id string) (rows [][]string) {
	_, section, _ := strings.Cut(page, `data-table="`+id+`">`)
	section, _, _ = strings.Cut(section, "</section>")
	root, err := html.Parse(strings.NewReader(section))
	require.NoError(t, err)
	for n := range root.Descendants() {
		switch {
		case n.DataAtom == atom.Tr && n.Parent.DataAtom == atom.Tbody:
			rows = append(rows, nil)
		case n.DataAtom == atom.Td:
			rows[len(rows)-1] = append(rows[len(rows)-1], valueOf(n))
		}
	}
	return rows
}

func valueOf(cell *html.Node) (text string) {
	for _, a := range cell.Attr {
		if a.Key == "data-value" {
			return a.Val
		}
	}
	for n := range cell.Descendants() {
		if n.Type == html.TextNode && n.Data != "(none)" && n.Data != "–" {
			text += n.Data
		}
	}
	return text
}
