package price

import "strings"

// clouds maps a word in a provider's name to the cloud that sends the invoice, whoever made the model.
var clouds = map[string]string{
	"azure": "azure", "az": "azure", "azureopenai": "azure",
	"aws": "aws", "amazon": "aws", "bedrock": "aws",
	"gcp": "google", "google": "google", "gemini": "google", "vertex": "google", "vertexai": "google",
}

var otherSpellings = map[string]string{
	"mistral_ai": "mistral", "mistralai": "mistral",
	"x_ai": "x-ai", "xai": "x-ai",
	"together_ai": "together", "together-ai": "together", "togetherai": "together",
	"fireworks_ai": "fireworks",
	"moonshot_ai":  "moonshotai", "moonshot": "moonshotai",
}

// usualID returns genai-prices' id for a provider's name as OpenTelemetry or an instrumentation spells it.
func usualID(name string) string {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("._- ", r) }) {
		if id, known := clouds[word]; known {
			return id
		}
	}
	// What follows a dot is an API, as in openai.chat.
	name, _, _ = strings.Cut(name, ".")
	if id, known := otherSpellings[name]; known {
		return id
	}
	return name
}
