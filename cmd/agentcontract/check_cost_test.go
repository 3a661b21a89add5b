package main

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// tieredRates doubles the price of input above 1,000 tokens, and makes it 100 from the year 2000.
const tieredRates = `[{"id": "openai", "models": [{"match": {"equals": "model-1"}, "prices": [
	{"prices": {"input_mtok": {"base": 1, "tiers": [{"start": 1000, "price": 2}]}, "output_mtok": 10}},
	{"constraint": {"start_date": "2000-01-01"}, "prices": {"input_mtok": 100, "output_mtok": 10}}]}]}]`

func TestCheckPricesEachRequestAloneAndOnce(t *testing.T) {
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner").With(agenttest.Usage(1200, 3)).With(agenttest.Attributes{"team": "a"}))
	b.Add(agent, "chat", 10, 200, agenttest.Chat(700, 1))
	b.Add(agent, "chat", 500, 700, agenttest.Chat(500, 2))
	input := lines(t, b.Spans)

	b = agenttest.NewBuilder(2)
	b.Origin = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)
	b.Add(agenttest.Root, "chat", 0, 10, agenttest.Chat(30, 1).With(agenttest.Attributes{"team": "b"}))
	b.Add(agenttest.Root, "chat", 500, 510, agenttest.Chat(9, 9).With(agenttest.Attributes{"team": "c", attr.Model: "home\x1bmade"}))
	input += lines(t, b.Spans)

	tiered := write(t, tieredRates)
	r := checkOf(t, input, "--by", "team", "--prices", tiered)
	assert.Equal(t, "0.00424", r.Summary.Cost)
	assert.Equal(t, r.Summary, r.Services[0].totals)
	assert.Equal(t, "0.00123", r.Traces[0].Cost)
	require.Len(t, r.Groups, 3)
	for i, want := range []string{"0.00301", "0.00123", ""} {
		assert.Equal(t, want, r.Groups[i].Cost, r.Groups[i].By)
	}
	require.Len(t, r.Unpriced, 1)
	assert.Equal(t, "home\x1bmade", r.Unpriced[0].Model)

	text := cli(input, "check", "--by", "team", "--prices", tiered, "-").stdout
	assert.Regexp(t, `(?s)Cost\n  \$0.00424\n.*model home\\x1bmade, 1 request.* a .* 0.00123 +0\n +c .* - +1\n`, text)
	assert.NotContains(t, text, "\x1b")

	negotiated := write(t, `[{"id": "openai", "models": [{"match": {"equals": "model-1"}, "prices": {"input_mtok": 1000, "output_mtok": 0}}]}]`)
	assert.Equal(t, "1.23", checkOf(t, input, "--prices", tiered, "--prices", negotiated).Summary.Cost)
	assert.Regexp(t, `(?s)\$1\.23\n.* 1\.20 .* 0\.03 `, cli(input, "check", "--by", "team", "--prices", negotiated, "-").stdout)
}

func TestCheckDoubtsATierThatOnlyATotalReached(t *testing.T) {
	for doubts, attributes := range []agenttest.Attributes{
		agenttest.Chat(5000, 0),
		agenttest.Agent("remote").With(agenttest.Usage(5000, 0)).With(agenttest.Attributes{attr.Provider: "openai", attr.Model: "model-1"}),
	} {
		b := agenttest.NewBuilder(1)
		b.Add(agenttest.Root, "work", 0, 10, attributes)
		r := checkOf(t, lines(t, b.Spans), "--prices", write(t, tieredRates))
		assert.Equal(t, "0.01", r.Summary.Cost)
		assert.Equal(t, doubts == 1, slices.Contains(r.reasons(), "tier_uncertain"))
	}
}

func TestBadPricesAreRefusedBeforeAnythingRuns(t *testing.T) {
	for _, arguments := range [][]string{{"check", "--prices", "absent.json", cleanFile}, {"run", "--prices", write(t, "{"), "--", "go", "version"}} {
		done := cli("", arguments...)
		assert.Equal(t, exitUnusable, done.status)
		assert.Contains(t, done.stderr, "--prices: ")
		assert.Empty(t, done.stdout)
	}
}
