package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

const rates = "../../testdata/priced/rates.json"

func TestEveryCommandGivesOneAnswer(t *testing.T) {
	forEachRecording(t, func(t *testing.T, recording *agenttest.Recording, flags []string) {
		sources := slices.Concat(flags, recording.Sources())
		calls := callsOf(t, sources...)
		for _, keys := range [][]string{{"provider", "model"}, {"service", "agent", "day"}, {"trace", "doubt"}} {
			arguments := append([]string{"--prices", rates}, sources...)
			for _, key := range keys {
				arguments = append(arguments, "--by", key)
			}
			bill, report := billOf(t, arguments...), reportOf(t, "", arguments...)
			assert.Equal(t, bill.Total, report.Summary)
			assert.ElementsMatch(t, bill.Rows, report.Groups)
			assert.Subset(t, report.reasons(), bill.reasons())
			assert.ElementsMatch(t, calls, report.calls())

			page := cli("", append([]string{"check", "--format", "html"}, arguments...)...).stdout
			assertPageHasRows(t, page, keys, bill.Rows)
			assertPageHasCalls(t, page, calls)
		}
	})
}

func assertPageHasRows(t *testing.T, page string, keys []string, rows []row) {
	shown := tableIn(t, page, "groups")
	require.Len(t, shown, len(rows))
	for i, r := range rows {
		var want []string
		for _, key := range keys {
			want = append(want, r.By[key])
		}
		want = append(want, r.Cost)
		want = append(want, strings.Fields(fmt.Sprint(r.Requests, r.Input, r.Output, r.Unpriced, r.Doubtful))...)
		assert.Equal(t, want, shown[i][:len(want)])
	}
}

func assertPageHasCalls(t *testing.T, page string, calls []call) {
	var want, shown []string
	for _, c := range calls {
		want = append(want, fmt.Sprint(c["time"], " ", c["outcome"], " ", c["attempts"]))
	}
	for _, cells := range tableIn(t, page, "calls") {
		shown = append(shown, cells[0]+" "+strings.TrimSuffix(cells[2], ", failed")+" "+cells[5])
	}
	assert.ElementsMatch(t, want, shown)
}

func TestALedgerIsASourceOfEveryCommand(t *testing.T) {
	sources := sourcesOf(t, autumn())
	traces, ledger := sources[0], sources[3]
	for range 2 {
		arguments := []string{"--where", "team=payments", "--from", "2025-11", "--by", "model"}
		fromFile, fromLedger := reportOf(t, "", append(arguments, traces)...), reportOf(t, "", append(arguments, ledger)...)
		assert.EqualValues(t, 3, fromLedger.Summary.Requests)
		assert.Equal(t, fromFile.Groups, fromLedger.Groups)
		assert.Equal(t, fromFile.calls(), fromLedger.calls())

		page := cli("", slices.Concat([]string{"check", "--format", "html", ledger}, arguments)...).stdout
		assertPageHasRows(t, page, []string{"model"}, fromFile.Groups)
		assert.NotContains(t, page, "HYPERLINK")

		explained := cli("", "explain", "--trace", "ac000000000000000000000000000003", ledger).stdout
		assert.Regexp(t, `(?s)planner.*3,000.*refund.*rejected`, explained)
		require.Zero(t, cli("", "ledger", "settle", ledger).status)
	}
}

func TestTheNearestTeamPaysInEveryCommand(t *testing.T) {
	b := agenttest.NewBuilder(1)
	root := b.Add(agenttest.Root, "POST /", 0, 1000, agenttest.Attributes{"team": "of the root"})
	b.Add(root, "chat", 10, 20, agenttest.Chat(500, 5))
	b.Add(root, "chat", 30, 40, agenttest.Chat(400, 4).With(agenttest.Attributes{"team": "a,b"}))
	b.Spans[0].Origin.Resource.Resource().Attributes().PutStr("team", "of the resource")
	input := lines(t, b.Spans)

	rows := billOf(t, "--by", "team", write(t, input)).Rows
	require.Len(t, rows, 2)
	assert.Equal(t, []string{"of the root", "a,b"}, []string{rows[0].By["team"], rows[1].By["team"]})
	assert.Equal(t, rows, checkOf(t, input, "--by", "team").Groups)
}
