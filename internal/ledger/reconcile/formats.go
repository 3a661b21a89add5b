package reconcile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
)

// format is one kind of report. Its API's pages and its console's CSV are read alike, as rows of named fields.
type format struct {
	name string
	// provider is empty for a gateway, whose rows name theirs.
	provider string
	// signs are the fields by which a row is recognised.
	signs []string
	// onlyCSV tells a CSV from JSON that has the same names.
	onlyCSV bool
	// subject is equal for the formats that state the same thing, and so must not cover the same day.
	subject string
	// covers, if set, says which models the report is about.
	covers func(model string) bool
	read   func(*row, *line)
}

// The units that are compared beside those of genai-prices.
const (
	Requests = "requests"
	Cost     = "cost"
)

const (
	input        = "input_tokens"
	output       = "output_tokens"
	cacheRead    = "cache_read_tokens"
	cacheWrite   = "cache_write_tokens"
	cacheWrite5m = "cache_write_5m_tokens"
	cacheWrite1h = "cache_write_1h_tokens"
	reasoning    = "output_reasoning_tokens"
	webSearches  = "web_searches"
)

func isEmbedding(model string) bool { return strings.Contains(model, "embedding") }

func isCompletion(model string) bool { return !isEmbedding(model) }

// formats are tried in this order.
var formats = []*format{
	{
		name: "OpenAI's completions usage CSV", provider: provider.OpenAI, subject: "completions", onlyCSV: true,
		signs: []string{"num_model_requests", "input_tokens", "output_tokens"}, covers: isCompletion, read: readOpenAIUsage,
	},
	{
		name: "OpenAI's completions usage", provider: provider.OpenAI, subject: "completions",
		signs:  []string{"num_model_requests", "input_tokens", "output_tokens"},
		covers: isCompletion, read: readOpenAIUsage,
	},
	{
		name: "OpenAI's embeddings usage", provider: provider.OpenAI, subject: "embeddings",
		signs: []string{"num_model_requests", "input_tokens"}, covers: isEmbedding, read: readOpenAIUsage,
	},
	{name: "OpenAI's costs", provider: provider.OpenAI, subject: Cost, signs: []string{"start_time", "amount.value"}, read: readOpenAICost},
	{name: "OpenAI's costs CSV", provider: provider.OpenAI, subject: Cost, signs: []string{"start_time", "amount_value"}, read: readOpenAICost},
	{
		name: "Anthropic's usage report", provider: provider.Anthropic, subject: "usage",
		signs: []string{"starting_at", "uncached_input_tokens"}, read: anthropicUsageUnder("", ""),
	},
	{
		name: "Anthropic's usage analytics", provider: provider.Anthropic, subject: "usage",
		signs: []string{"starting_at", "usage.uncached_input_tokens"}, read: anthropicUsageUnder("group.", "usage."),
	},
	{
		name: "Anthropic's usage CSV", provider: provider.Anthropic, subject: "usage",
		signs: []string{"usage_date_utc", "usage_input_tokens_no_cache"}, read: readAnthropicUsageCSV,
	},
	{
		name: "Anthropic's cost report", provider: provider.Anthropic, subject: Cost,
		signs: []string{"starting_at", "amount", "currency"}, read: anthropicCostUnder("", ""),
	},
	{
		name: "Anthropic's cost analytics", provider: provider.Anthropic, subject: Cost,
		signs: []string{"starting_at", "cost.amount"}, read: anthropicCostUnder("group.", "cost."),
	},
	{name: "Anthropic's cost CSV", provider: provider.Anthropic, subject: Cost, signs: []string{"usage_date_utc", "cost_usd"}, read: readAnthropicCostCSV},
	{name: "LiteLLM's spend logs", subject: "gateway", signs: []string{"request_id", "spend", "startTime"}, read: readLiteLLM},
	{
		name: "OpenRouter's activity", provider: provider.OpenRouter, subject: "gateway",
		signs: []string{"date", "model_permaslug", "usage"}, read: readOpenRouterActivity,
	},
	{
		name: "OpenRouter's activity CSV", provider: provider.OpenRouter, subject: "gateway",
		signs: []string{"generation_id", "created_at", "cost_total"}, read: readOpenRouterCSV,
	},
}

func formatOf(has func(field string) bool, isCSV bool) *format {
	for _, f := range formats {
		if (isCSV || !f.onlyCSV) && !slices.ContainsFunc(f.signs, func(sign string) bool { return !has(sign) }) {
			return f
		}
	}
	return nil
}

var errUnknownFormat = errors.New("it is no report that is known: those are OpenAI's usage and costs, Anthropic's usage and cost reports " +
	"(each as the API's JSON or the console's CSV), LiteLLM's spend logs (with summarize=false), and OpenRouter's activity")

func readOpenAIUsage(r *row, l *line) {
	l.from, l.to, l.model = r.time("start_time"), r.time("end_time"), r.text("model")
	l.count(r, Requests, "num_model_requests")
	l.count(r, input, "input_tokens")
	l.count(r, output, "output_tokens")
	l.count(r, cacheRead, "input_cached_tokens")
	l.count(r, cacheWrite, "input_cache_write_tokens")
	// The report's own count of audio leaves out what was cached.
	l.count(r, "input_audio_tokens", "input_audio_tokens", "input_cached_audio_tokens")
	l.count(r, "output_audio_tokens", "output_audio_tokens")
}

func readOpenAICost(r *row, l *line) {
	l.from, l.to = r.time("start_time"), r.time("end_time")
	// A line item is a model and a class of tokens, or else something that has no model.
	if model, _, isOfModel := strings.Cut(r.text("line_item"), ","); isOfModel {
		l.model = strings.TrimSpace(model[strings.LastIndexByte(model, '|')+1:])
	}
	r.requireDollars("amount.currency", "amount_currency")
	l.dollars(r, 1, "amount.value", "amount_value")
}

// anthropicUsageUnder takes the objects in which a row has its model and its counts.
func anthropicUsageUnder(group, counts string) func(*row, *line) {
	return func(r *row, l *line) {
		l.from, l.to, l.model = r.time("starting_at"), r.time("ending_at"), r.text(group+"model")
		l.count(r, Requests, counts+"requests")
		l.count(r, webSearches, counts+"server_tool_use.web_search_requests")
		l.countAnthropicTokens(r, counts+"uncached_input_tokens", counts+"cache_read_input_tokens",
			counts+"cache_creation.ephemeral_5m_input_tokens", counts+"cache_creation.ephemeral_1h_input_tokens", counts+"output_tokens")
	}
}

func readAnthropicUsageCSV(r *row, l *line) {
	l.from, l.model = r.time("usage_date_utc"), r.text("model_version")
	l.count(r, webSearches, "web_search_count")
	const in = "usage_input_tokens_"
	l.countAnthropicTokens(r, in+"no_cache", in+"cache_read", in+"cache_write_5m", in+"cache_write_1h", "usage_output_tokens")
}

func (l *line) countAnthropicTokens(r *row, uncached, read, write5m, write1h, out string) {
	l.count(r, input, uncached, read, write5m, write1h)
	l.count(r, output, out)
	l.count(r, cacheRead, read)
	l.count(r, cacheWrite, write5m, write1h)
	l.count(r, cacheWrite5m, write5m)
	l.count(r, cacheWrite1h, write1h)
}

const centsPerDollar = 100

func anthropicCostUnder(group, cost string) func(*row, *line) {
	return func(r *row, l *line) {
		l.from, l.to, l.model = r.time("starting_at"), r.time("ending_at"), r.text(group+"model")
		r.requireDollars(cost + "currency")
		l.dollars(r, centsPerDollar, cost+"amount")
	}
}

func readAnthropicCostCSV(r *row, l *line) {
	l.from, l.model = r.time("usage_date_utc"), r.text("model")
	l.dollars(r, 1, "cost_usd")
}

func readLiteLLM(r *row, l *line) {
	l.from, l.id, l.model = r.time("startTime"), r.text("request_id"), r.text("model")
	l.provider = provider.ID(cmp.Or(r.text("custom_llm_provider"), provider.LiteLLM))
	l.count(r, input, "prompt_tokens")
	l.count(r, output, "completion_tokens")
	l.dollars(r, 1, "spend")
	// A failure, and an answer from the gateway's own cache, reached no provider's bill.
	if l.isEmpty() || strings.Contains(l.id, "_cache_hit") || strings.EqualFold(r.text("cache_hit"), "true") {
		l.id, l.figures = "", l.figures[:0]
		return
	}
	l.figures = append(l.figures, oneRequest)
}

var oneRequest = figure{Requests, price.NewAmount(1, 0)}

func readOpenRouterActivity(r *row, l *line) {
	l.from, l.model = r.time("date"), cmp.Or(r.text("model"), r.text("model_permaslug"))
	l.count(r, Requests, "requests")
	l.count(r, input, "prompt_tokens")
	l.count(r, output, "completion_tokens")
	l.count(r, cacheRead, "cached_tokens")
	l.count(r, reasoning, "reasoning_tokens")
	l.dollars(r, 1, "usage")
}

func readOpenRouterCSV(r *row, l *line) {
	l.from, l.id, l.model = r.time("created_at"), r.text("generation_id"), r.text("model_permaslug")
	l.figures = append(l.figures, oneRequest)
	l.count(r, input, "tokens_prompt")
	l.count(r, output, "tokens_completion")
	l.count(r, cacheRead, "tokens_cached")
	l.count(r, reasoning, "tokens_reasoning")
	l.dollars(r, 1, "cost_total")
}
