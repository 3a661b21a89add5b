package price

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// published is made up, in the form of a table that knows its providers' hosts.
const published = `[
{"id": "openai", "api_pattern": "https://api\\.openai\\.com", "models": [
  {"id": "m", "match": {"equals": "m"},
   "prices": {"input_mtok": 2, "cache_read_mtok": 0.5, "output_mtok": 8, "cache_write_mtok": 3, "cache_write_1h_mtok": 5, "input_audio_mtok": 40,
              "cache_audio_read_mtok": 4, "web_searches_kcount": 10, "input_audio_hours": 36},
   "price_variants": [{"when": {"service_tier": "flex"}, "prices": {"input_mtok": 1, "output_mtok": 4}},
                      {"when": {"processing": "batch"}, "multiplier": 0.5}]}]},
{"id": "cerebras", "api_pattern": "https://api\\.cerebras\\.ai", "models": [{"id": "m", "match": {"equals": "m"}, "prices": {"input_mtok": 14}}]}]`

func using(counts map[string]int64) *Request {
	var all usage.Counts
	for name, count := range counts {
		all[usage.Must(name)] = count
	}
	all.Complete()
	r := ask("openai", "m", noon, usage.Tokens{})
	r.Usage = all.Usage()
	return r
}

func TestEachUnitPaysOnce(t *testing.T) {
	table := load(t, published)
	require.Empty(t, table.Warnings())
	for want, counts := range map[string]map[string]int64{
		"4.4":   {"input_tokens": 1e6, "cache_write_tokens": 1e6, "cache_write_1h_tokens": 7e5},
		"13.45": {"input_tokens": 1e6, "cache_read_tokens": 2e5, "input_audio_tokens": 4e5, "cache_audio_read_tokens": 1e5},
		"2.03":  {"input_tokens": 1e6, "web_searches": 3},
		"0.015": {"input_audio_seconds": 1500},
		"2":     {"input_tokens": 1e6, "input_image_tokens": 5e5},
		"the model has no code_executions_kcount; if that is free, set it to 0": {"input_tokens": 1, "code_executions": 1},
	} {
		assert.Equal(t, want, answer(table, using(counts)))
	}
}

func TestTerms(t *testing.T) {
	table := load(t, published)
	for terms, want := range map[provider.Terms]string{
		{Tier: "default"}: "2", {Tier: "auto", Speed: "normal"}: "2", {Tier: "flex"}: "1", {Batch: true}: "1",
		{Tier: "default", AskedTier: "flex"}: "2", {Host: "api.cerebras.ai"}: "14", {Host: "proxy.example"}: "2",
		{Tier: "priority"}:   `the model has no price_variants entry for service_tier "priority"`,
		{Speed: "fast"}:      `the model has no price_variants entry for speed "fast"`,
		{Subscription: true}: "it was used under a subscription, which is not charged by the token",
	} {
		r := ask("openai", "m", noon, million)
		r.Terms = terms
		assert.Equal(t, want, answer(table, r), "%+v", terms)
	}
	alias := ask("openai", "my-deployment", noon, million)
	alias.Terms.OtherModel = "m"
	assert.Equal(t, "2", answer(table, alias))
}

func TestAUsersOwnRates(t *testing.T) {
	cached := map[string]int64{"input_tokens": 2e6, "cache_read_tokens": 1e6}
	for own, want := range map[string]string{
		oneModel("openai", "m", `{"input_mtok": 1}`):                                             "1.5",
		oneModel("openai", "m", `{}`):                                                            "0",
		`[{"id": "openai", "multiplier": 0.8}]`:                                                  "2",
		`[{"id": "openai", "models": [{"id": "m", "match": {"equals": "m"}, "multiplier": 2}]}]`: "5",
	} {
		table := load(t, published, own)
		assert.Equal(t, want, answer(table, using(cached)), own)
		assert.Empty(t, table.Unused(), own)
	}
	misspelt := load(t, published, oneModel("openai", "n", `{"input_mtok": 1}`))
	assert.Equal(t, "2.5", answer(misspelt, using(cached)))
	assert.Contains(t, strings.Join(misspelt.Unused(), ""), `model "n" of provider "openai" priced nothing`)
}

func TestAStatedCost(t *testing.T) {
	const dollar = 1e12
	r := ask("openai", "m", noon, million)
	for stated, want := range map[int64]doubt.Set{0: 0, 2.1 * dollar: 0, 2.3 * dollar: doubt.PriceDisputed, 1 * dollar: doubt.PriceDisputed} {
		r.Stated = stated
		assert.Equal(t, want, load(t, published).Tariff(r).Doubts, stated)
		assert.Zero(t, load(t, published, `[{"id": "openai", "multiplier": 0.5}]`).Tariff(r).Doubts, "a user's own rate")
	}
	r.Model, r.Stated, r.IsCharge = "unlisted", 7*dollar, true
	assert.Equal(t, "7", answer(load(t, published), r))
}
