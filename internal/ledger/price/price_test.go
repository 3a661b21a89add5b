package price

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// listPrices is made up. A million input tokens cost a sum that tells which entry matched.
const listPrices = `[
{"id": "anthropic", "provider_match": {"contains": "anthropic"}, "model_match": {"contains": "claude"}, "models": [
  {"match": {"starts_with": "Claude-Long"}, "prices": {
    "input_mtok": {"base": 3, "tiers": [{"start": 5000000, "price": 9}, {"start": 2000000, "price": 6}]},
    "output_mtok": {"base": 15, "tiers": [{"start": 2000000, "price": 22.5}]},
    "cache_read_mtok": 0.3, "cache_write_mtok": 3.75, "cache_write_1h_mtok": 6, "web_searches_kcount": 10}},
  {"match": {"contains": "claude"}, "prices": {"input_mtok": 4}}]},
{"id": "openai", "provider_match": {"contains": "openai"}, "model_match": {"starts_with": "gpt-"}, "models": [
  {"match": {"or": [{"equals": "gpt-a"}, {"equals": "gpt-a-2026-01-31"}]}, "prices": {"input_mtok": 10, "output_mtok": 20}},
  {"match": {"and": [{"regex": "^gpt-b"}, {"regex": "^(?!.*-tts$)"}]}, "prices": {"input_mtok": "11"}},
  {"match": {"ends_with": "-free"}, "prices": {}},
  {"match": {"equals": "thinker"}, "prices": {"input_mtok": 1, "output_mtok": 2, "output_reasoning_mtok": 5, "requests_kcount": 12}},
  {"match": {"equals": "listener"}, "prices": {"audio_hours": 1}},
  {"match": {"equals": "dated"}, "prices": [{"prices": {"input_mtok": 1}},
    {"constraint": {"start_date": "2026-03-01"}, "prices": {"input_mtok": 2}}]},
  {"match": {"equals": "hourly"}, "prices": [{"prices": {"input_mtok": 1}},
    {"constraint": {"start_time": "08:00:00Z", "end_time": "10:00:00Z"}, "prices": {"input_mtok": 2}},
    {"constraint": {"start_time": "00:30:00+02:00", "end_time": "01:00:00"}, "prices": {"input_mtok": 3}}]}]},
{"id": "azure", "fallback_model_providers": ["absent", "google", "openai"], "models": [{"match": {"equals": "gpt-b"}, "prices": {"input_mtok": 20}}]},
{"id": "google", "fallback_model_providers": ["anthropic"], "models": [{"match": {"equals": "gemini-a"}, "prices": {"input_mtok": 30}}]},
{"id": "aws", "models": [{"match": {"contains": "nova"}, "prices": {"input_mtok": 50}}]},
{"id": "huggingface_groq", "provider_match": {"and": [{"contains": "huggingface"}, {"contains": "groq"}]}, "models": [
  {"match": {"equals": "llama"}, "prices": {"input_mtok": 40}}]}
]`

var (
	noon    = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	million = usage.Tokens{usage.Input: 1e6}
)

func save(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "prices.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t testing.TB, contents ...string) *Table {
	var paths []string
	for _, content := range contents {
		paths = append(paths, save(t, content))
	}
	table, err := Load(paths...)
	require.NoError(t, err)
	return table
}

func oneModel(provider, model, prices string) string {
	return fmt.Sprintf(`[{"id": %q, "models": [{"id": %q, "match": {"equals": %[2]q}, "prices": %s}]}]`, provider, model, prices)
}

func ask(provider, model string, at time.Time, tokens usage.Tokens) *Request {
	return &Request{Provider: provider, Model: model, Time: at, Use: Use{Requests: 1, Usage: usage.Usage{Tokens: tokens}}}
}

// answer returns the cost, or why there is none.
func answer(table *Table, r *Request) string {
	tariff := table.Tariff(r)
	return cmp.Or(tariff.Unpriced, tariff.Cost(r.Use).String())
}

func TestMatching(t *testing.T) {
	table := load(t, listPrices)
	assert.Empty(t, table.Warnings())
	for _, c := range [][3]string{
		{"anthropic", "CLAUDE-long-1", "3"},
		{" Anthropic ", "claude-short", "4"},
		{"my-anthropic-proxy", "claude-short", "4"},
		{"huggingface/groq", "llama", "40"},
		{"", "claude-short", "4"},
		{"openai", "gpt-a-20260131", "10"},
		{"openai", "openai/gpt-a-20260131", "10"},
		{"openai", "gpt-b-mini", "11"},
		{"openai", "gpt-free", "0"},
		{"azure", "gpt-b", "20"},
		{"azure", "gpt-a", "10"},
		{"google", "models/gemini-a", "30"},
		{"google", "claude-short", "4"},
		{"litellm", "azure/gpt-b", "20"},
		{"litellm", "gpt-b", "11"},
		{"", "us.amazon.nova-v1:0", "50"},
		{"openai", "us.amazon.nova-v1:0", `no price for model "us.amazon.nova-v1:0" of provider "openai"`},
		{"", "nova", `the request names no provider, and model "nova" implies none`},
		{"openai", "gpt-b-tts", `no price for model "gpt-b-tts" of provider "openai"`},
		{"openai", "gpt-a-20260231", `no price for model "gpt-a-20260231" of provider "openai"`},
		{"", "anthropic/claude-long", "4"}, // By the whole name, which only the second entry matches.
		{"openai", "azure/gpt-a", `no price for model "azure/gpt-a" of provider "openai"`},
		{"azure", "claude-short", `no price for model "claude-short" of provider "azure"`},
		{"ollama", "gpt-a", `no prices for provider "ollama"`},
		{"", "llama", `the request names no provider, and model "llama" implies none`},
		{"openai", "", "the request names no model"},
		{"openai", "listener", "the model has no input_mtok; if that is free, set it to 0"},
		{"openai", strings.Repeat("x", maxNameBytes+1), "the provider or the model has a name of more than 1024 bytes"},
	} {
		for range 2 {
			assert.Equal(t, c[2], answer(table, ask(c[0], c[1], noon, million)), "%.40q", c[:2])
		}
	}
}

func TestProvidersAsSpansSpellThem(t *testing.T) {
	for id, spellings := range map[string][]string{
		"openai":    {"OpenAI", `"openai"`, "openai.chat", "openai.responses", "openai.embedding"},
		"anthropic": {"Anthropic", "anthropic.messages"},
		"azure":     {"azure.ai.openai", "azure.ai.inference", "azure.ai.foundry", "az.ai.openai", "azure_openai", "azure-openai.chat"},
		"google": {
			"gcp.gemini", "gcp.gen_ai", "gcp.vertex_ai", "Google", "gemini", "google_genai", "google-gla",
			"google.generative-ai", "vertex_ai", "vertexai", "vertex.anthropic.messages",
		},
		"aws":      {"aws.bedrock", "bedrock", "amazon_bedrock", "amazon-bedrock", "bedrock_converse"},
		"mistral":  {"mistral_ai", "mistralai", "mistral.chat"},
		"x-ai":     {"x_ai", "xai", "xai.chat"},
		"groq":     {"groq.chat"},
		"together": {"togetherai.chat", "together_ai"},
	} {
		negotiated := oneModel(id, "m", `{"input_mtok": 7}`)
		for _, table := range []*Table{load(t, negotiated), load(t, listPrices, negotiated)} {
			for _, spelling := range spellings {
				assert.Equal(t, "7", answer(table, ask(spelling, "m", noon, million)), spelling)
			}
		}
	}
}

func TestLaterFilesWin(t *testing.T) {
	rate := oneModel("OpenAI", "gpt-a", `{"input_mtok": 7}`)
	fromJuly := oneModel("openai", "gpt-a", `[{"constraint": {"start_date": "2026-07-01"}, "prices": {"input_mtok": 7}}]`)
	spelled := oneModel("azure.ai.openai", "gpt-a", `{"input_mtok": 8}`)
	gateway := `[{"id": "gateway", "fallback_model_providers": ["openai"]}]`
	for name, c := range map[string]struct {
		files                 []string
		provider, model, want string
	}{
		"the negotiated model":        {[]string{listPrices, rate}, "openai", "gpt-a", "7"},
		"with no provider":            {[]string{listPrices, rate}, "", "gpt-a", "7"},
		"alone, with no provider":     {[]string{rate}, "", "gpt-a", "7"},
		"by the list's own match":     {[]string{listPrices, rate}, "my-openai", "gpt-a", "7"},
		"another model":               {[]string{listPrices, rate}, "openai", "gpt-b", "11"},
		"the model at a reseller":     {[]string{listPrices, rate}, "azure", "gpt-a", "10"},
		"the other order":             {[]string{rate, listPrices}, "openai", "gpt-a", "10"},
		"not yet in force":            {[]string{listPrices, fromJuly}, "openai", "gpt-a", "10"},
		"not yet in force, and alone": {[]string{fromJuly}, "openai", "gpt-a", "7"},
		"under a span's spelling":     {[]string{listPrices, spelled}, "azure.ai.openai", "gpt-a", "8"},
		"beside a span's spelling":    {[]string{listPrices, spelled}, "azure.ai.openai", "gpt-b", "20"},
		"a fallback to a rate":        {[]string{listPrices, rate, gateway}, "gateway", "gpt-a", "7"},
		"a fallback past a rate":      {[]string{listPrices, rate, gateway}, "gateway", "gpt-b", "11"},
	} {
		assert.Equal(t, c.want, answer(load(t, c.files...), ask(c.provider, c.model, noon, million)), name)
	}
}

func TestPriceInForce(t *testing.T) {
	table := load(t, listPrices)
	for _, c := range [][3]string{
		{"dated", "2026-02-28T23:59:59.999999999Z", "1"},
		{"dated", "2026-03-01T00:00:00Z", "2"},
		{"dated", "2026-03-01T01:00:00+02:00", "1"},
		{"hourly", "2026-03-01T07:59:59Z", "1"},
		{"hourly", "2026-03-01T08:00:00Z", "2"},
		{"hourly", "2026-03-01T04:59:59-05:00", "2"},
		{"hourly", "2026-03-01T10:00:00Z", "1"},
		{"hourly", "2026-03-01T22:29:59Z", "1"},
		{"hourly", "2026-03-01T22:30:00Z", "3"},
		{"hourly", "2026-03-01T00:59:59Z", "3"},
		{"hourly", "2026-03-01T01:00:00Z", "1"},
		{"dated", "1970-01-01T00:00:00Z", "the price depends on the time, and the request has none"},
		{"gpt-a", "0001-01-01T00:00:00Z", "10"},
	} {
		at, err := time.Parse(time.RFC3339, c[1])
		require.NoError(t, err)
		assert.Equal(t, c[2], answer(table, ask("openai", c[0], at, million)), c)
	}
}

func TestClassesAndTiers(t *testing.T) {
	table := load(t, listPrices)
	for name, c := range map[string]struct {
		provider, model string
		tokens          usage.Tokens
		want            string
		tiered          bool
	}{
		"cache":                      {"anthropic", "claude-long", usage.Tokens{101, 7, 61, 22, 3}, "0.0002598", false},
		"at a tier":                  {"anthropic", "claude-long", usage.Tokens{2e6, 1e6}, "21", false},
		"past a tier":                {"anthropic", "claude-long", usage.Tokens{2e6 + 1, 1e6}, "34.500006", true},
		"past a tier by the cache":   {"anthropic", "claude-long", usage.Tokens{3e6, 0, 2e6}, "6.6", true},
		"past two tiers":             {"anthropic", "claude-long", usage.Tokens{6e6}, "54", true},
		"parts with no price":        {"openai", "gpt-a", usage.Tokens{100, 10, 60, 20, 5}, "0.0012", false},
		"reasoning, and the request": {"openai", "thinker", usage.Tokens{0, 10, 0, 0, 4}, "0.012032", false},
		"no tokens":                  {"openai", "gpt-a", usage.Tokens{}, "nothing records its tokens", false},
		"the largest counts":         {"openai", "gpt-a", usage.Tokens{math.MaxInt64, math.MaxInt64}, "276701161105643.27421", false},
	} {
		r := ask(c.provider, c.model, noon, c.tokens)
		assert.Equal(t, c.want, answer(table, r), name)
		r.IsSum = true
		assert.Equal(t, doubt.TierUncertain.If(c.tiered), table.Tariff(r).Doubts, name)
	}
	assert.Equal(t, "its input_tokens are fewer than their parts", answer(table, ask("", "claude-long", noon, usage.Tokens{10, 0, 6, 5})))
}

func TestAMisspeltKeyIsNotFree(t *testing.T) {
	table := load(t, oneModel("p", "m", `{"input_mtok": 1, "out_mtok": 2}`))
	require.Len(t, table.Warnings(), 1)
	assert.Contains(t, table.Warnings()[0], `prices.json: the unknown price key "out_mtok" is ignored`)
	assert.Equal(t, "1", answer(table, ask("p", "m", noon, million)))
	assert.Equal(t, `the model has no output_mtok, and its key "out_mtok" is unknown`, answer(table, ask("p", "m", noon, usage.Tokens{1, 1})))
}

func TestSumsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sum Amount
	assert.Equal(t, "0", sum.String())
	exact := new(big.Rat)
	for range 2000 {
		text, count := fmt.Sprintf("%de%d", 1+random.Int64N(1e17), random.IntN(40)-30), 1+random.Int64N(1e12)
		price, err := ParseAmount(text)
		require.NoError(t, err)
		before, printed := sum, sum.String()
		sum = sum.Add(price.Mul(NewAmount(count, 0)))
		require.Equal(t, printed, before.String(), "a copy changed")
		require.Equal(t, []int{1, -1, 0}, []int{sum.Cmp(before), before.Cmp(sum), sum.Cmp(sum.Add(Amount{}))})

		term, _ := new(big.Rat).SetString(text)
		exact.Add(exact, term.Mul(term, big.NewRat(count, 1)))
		require.Equal(t, strings.TrimSuffix(strings.TrimRight(exact.FloatString(30), "0"), "."), sum.String())
	}
}

func TestMatchesAreBounded(t *testing.T) {
	table := load(t, listPrices)
	var workers sync.WaitGroup
	for worker := range 3 {
		workers.Go(func() {
			for i := range maxCached {
				assert.Equal(t, "4", answer(table, ask("anthropic", fmt.Sprint("claude-", worker, i), noon, million)))
			}
		})
	}
	workers.Wait()
	assert.LessOrEqual(t, len(table.matches), maxCached)
}

func BenchmarkQuote(b *testing.B) {
	table := load(b, listPrices)
	r := ask("anthropic.messages", "claude-long-20260131", noon, usage.Tokens{12345, 678, 9000, 1000, 100})
	b.ReportAllocs()
	for b.Loop() {
		table.Tariff(r).Cost(r.Use)
	}
}
