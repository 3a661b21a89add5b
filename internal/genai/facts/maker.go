package facts

import "strings"

var makers = [...]string{"gpt", "claude", "gemini", "llama", "mistral", "qwen", "deepseek", "grok"}

// Maker returns the word by which a model's maker is known, or nothing. Gateways and
// providers name one model in many ways, so this is all that two names must share.
func Maker(model string) string {
	model = strings.ToLower(model)
	for _, word := range makers {
		if strings.Contains(model, word) {
			return word
		}
	}
	return ""
}
