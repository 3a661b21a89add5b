// Package provider gives each provider one name, and tells whether two names of a model can be one model's.
package provider

import "strings"

// The providers that other packages name. These are their ids in genai-prices.
const (
	OpenAI     = "openai"
	Anthropic  = "anthropic"
	AWS        = "aws"
	Azure      = "azure"
	Google     = "google"
	OpenRouter = "openrouter"
	LiteLLM    = "litellm"
)

// row is one provider.
type row struct {
	id string
	// words name a cloud wherever they stand in a name. The cloud sends the invoice, whoever made the model.
	words string
	// spellings are whole names, less the API that may follow a dot.
	spellings string
	// chargesPerRequest is set for a gateway whose stated cost is what it charges.
	chargesPerRequest bool
	// isSubscription is set where use is not charged by the token.
	isSubscription bool
}

var table = []row{
	{id: Azure, words: "azure az azureopenai"},
	{id: AWS, words: "aws amazon bedrock bedrockconverse"},
	{id: Google, words: "gcp google gemini vertex vertexai googleai googlegenai"},
	{id: OpenAI, spellings: "openai open_ai openai-chat openai-responses openai_chat openai_responses text-completion-openai chatopenai"},
	{id: Anthropic, spellings: "anthropic anthropic-chat anthropic_chat anthropic_messages chatanthropic"},
	{id: "mistral", spellings: "mistral mistral_ai mistralai"},
	{id: "x-ai", spellings: "x-ai x_ai xai"},
	{id: "together", spellings: "together together_ai together-ai togetherai"},
	{id: "fireworks", spellings: "fireworks fireworks_ai fireworks-ai"},
	{id: "moonshotai", spellings: "moonshotai moonshot_ai moonshot"},
	{id: "cohere", spellings: "cohere cohere_chat"},
	{id: "deepseek", spellings: "deepseek"},
	{id: "groq", spellings: "groq"},
	{id: "cerebras", spellings: "cerebras"},
	{id: "perplexity", spellings: "perplexity"},
	{id: "voyageai", spellings: "voyageai voyage"},
	{id: "zai", spellings: "zai z-ai z_ai"},
	{id: "github-copilot", spellings: "github-copilot github_copilot"},
	{id: OpenRouter, spellings: "openrouter open_router", chargesPerRequest: true},
	{id: "openai-codex", spellings: "openai-codex openai_codex chatgpt", isSubscription: true},
}

var byWord, bySpelling = func() (words, spellings map[string]*row) {
	words, spellings = map[string]*row{}, map[string]*row{}
	for i := range table {
		r := &table[i]
		for word := range strings.FieldsSeq(r.words) {
			words[word] = r
		}
		for spelling := range strings.FieldsSeq(r.spellings) {
			spellings[spelling] = r
		}
	}
	return words, spellings
}()

func find(name string) row {
	name = Normalize(name)
	for word := range strings.FieldsFuncSeq(name, isSeparator) {
		if r := byWord[word]; r != nil {
			return *r
		}
	}
	// What follows a dot is an API, as in openai.chat.
	withoutAPI, _, _ := strings.Cut(name, ".")
	if r := bySpelling[withoutAPI]; r != nil {
		return *r
	}
	for _, api := range [...]string{".chat", ".responses", ".messages", ".completion", ".embedding"} {
		name = strings.TrimSuffix(name, api)
	}
	return row{id: name}
}

func isSeparator(r rune) bool { return strings.ContainsRune("._- ", r) }

// Normalize puts a name in lower case, without the quotes of one that was written as JSON.
func Normalize(name string) string {
	return strings.ToLower(strings.Trim(strings.TrimSpace(name), `"`))
}

// ID returns a provider's id in genai-prices, or else its own name in lower case.
func ID(name string) string { return find(name).id }

// ChargesPerRequest reports whether the cost that the provider states for a request is what it charges.
func ChargesPerRequest(name string) bool { return find(name).chargesPerRequest }

// IsSubscription reports whether the name is that of a plan which is not charged by the token.
func IsSubscription(name string) bool { return find(name).isSubscription }
