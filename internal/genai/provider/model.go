package provider

import (
	"regexp"
	"strings"
)

var makers = [...]string{"gpt", "claude", "gemini", "llama", "mistral", "qwen", "deepseek", "grok"}

// Maker returns the word by which a model's maker is known, or nothing.
func Maker(model string) string {
	model = strings.ToLower(model)
	for _, word := range makers {
		if strings.Contains(model, word) {
			return word
		}
	}
	return ""
}

// release matches what follows a model's name and says only which release of it was used.
var release = regexp.MustCompile(`([-@_](20\d\d-?\d\d-?\d\d|\d{3,4}|latest))?(-v\d+)?(:\d+)?$`)

// Family returns a model's name without a provider or a region before it, and without a date or a version after it.
func Family(model string) string {
	model = Normalize(model)
	model = model[strings.LastIndexByte(model, '/')+1:]
	if maker := Maker(model); maker != "" {
		before, _, _ := strings.Cut(model, maker)
		model = model[strings.LastIndexAny(before, ".:")+1:]
	}
	return strings.ReplaceAll(release.ReplaceAllString(model, ""), ".", "-")
}

// SameModel reports whether two names are plainly one model's: gpt-4o and openai/gpt-4o-2024-08-06 are, and gpt-4o-mini is another.
func SameModel(a, b string) bool {
	return a != "" && b != "" && (a == b || Family(a) == Family(b))
}

// CanBeSameModel also holds where a name is missing, or may be a deployment's or an alias.
func CanBeSameModel(a, b string) bool {
	return a == b || Maker(a) == "" || Maker(b) == "" || SameModel(a, b)
}
