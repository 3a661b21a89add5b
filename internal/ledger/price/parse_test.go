package price

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

func withPrices(prices string) string { return oneModel("p", "m", prices) }

func withMatch(match string) string {
	return `[{"id": "p", "models": [{"prices": {}, "match": ` + match + `}]}]`
}

func withConstraint(constraint string) string {
	return withPrices(`[{"prices": {}, "constraint": ` + constraint + `}]`)
}

// badFiles maps a file to a part of its error.
var badFiles = map[string]string{
	" \n":                          "the file is empty",
	"[]":                           "the list of providers is empty",
	"<!DOCTYPE html>":              "line 1: not valid JSON",
	"[\n{\"id\": \"p\",\n}]":       "not valid JSON",
	"[\n\n{\"id\": 1, \"id\": 2}]": "line 3: not valid JSON: duplicate",
	`{"id": "p"}`:                  "want a list of providers, got an object",
	`[1]`:                          "provider 1: want an object, got 1",
	`[{"models": []}]`:             "provider 1: id is missing",
	`[{"id": " "}]`:                "id: want a name",
	`[{"id": "p"}]`:                `provider "p": models is missing`,
	`[{"id": "p", "models": {}}]`:  "models: want a list, got an object",

	`[{"id": "p", "models": []}, {"id": "P", "models": []}]`: `provider "p" is listed twice`,
	`[{"id": "p", "models": [{"id": "m", "prices": {}}]}]`:   `provider "p": model "m": match is missing`,
	`[{"id": "p", "provider_match": "p"}]`:                   "provider_match: want an object with one of",
	`[{"id": "p", "model_match": {}}]`:                       "model_match: want an object with one of",
	`[{"id": "p", "fallback_model_providers": [1]}]`:         "item 1: want a string, got 1",

	withMatch(`{"equals": "a", "contains": "b"}`):                        "model 1: match: want an object with one of",
	withMatch(`{"or": [{"is": "a"}]}`):                                   `or: item 1: unknown clause "is"`,
	withMatch(`{"regex": "("}`):                                          "regex: error parsing regexp",
	withMatch(strings.Repeat(`{"or": [`, 20) + strings.Repeat(`]}`, 20)): "nested more than 16 deep",

	withPrices(`null`):                        "prices is missing",
	withPrices(`[]`):                          "a free model has {}",
	withPrices(`[{"input_mtok": 1}]`):         "item 1: prices is missing",
	withPrices(`{"input_mtok": -1}`):          "input_mtok: want a number of dollars that is not negative, got -1",
	withPrices(`{"input_mtok": "$2,50"}`):     `got "$2,50"`,
	withPrices(`{"input_mtok": "NaN"}`):       `got "NaN"`,
	withPrices(`{"input_mtok": 1e-999}`):      "at most 40 digits",
	withPrices(`{"input_mtok": 1e999}`):       "at most 40 digits",
	withPrices(`{"input_mtok": {"base": 1}}`): "tiers is missing",

	withPrices(`{"input_mtok": {"base": 1, "tiers": [{"start": 1.5, "price": 2}]}}`): "start: want a whole number of tokens, got 1.5",

	withConstraint(`{"start_date": "31/01/2026"}`):                           "want a date such as",
	withConstraint(`{"start_date": "2026-01-01", "end_date": "2027-01-01"}`): `got ["end_date" "start_date"]`,
	withConstraint(`{"start_time": "8am", "end_time": "10:00:00Z"}`):         "start_time: want a time such as",
	withConstraint(`{"start_time": "10:00:00", "end_time": "10:00:00Z"}`):    "are the same",
}

func TestBadFiles(t *testing.T) {
	for content, want := range badFiles {
		path := save(t, content)
		_, err := Load(path)
		require.ErrorContains(t, err, want, content)
		require.ErrorContains(t, err, filepath.Base(path))
	}
	_, err := Load(filepath.Join(t.TempDir(), "absent.json"))
	require.ErrorContains(t, err, "absent.json")
	_, _, err = parse(make([]byte, maxFileMiB<<20+1))
	require.ErrorContains(t, err, "at most 32 MiB")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		content, err := e.NewEncoder().String(strings.ReplaceAll(listPrices, "\n", "\r\n"))
		require.NoError(t, err)
		assert.Equal(t, "10", answer(load(t, content), ask("openai", "gpt-a", noon, million)))
	}
}

func TestATierMayStartAtANumberWithAPoint(t *testing.T) {
	for _, start := range []string{"200000", "200000.0", "2e5"} {
		count, err := parseTokens(value(start))
		require.NoError(t, err)
		assert.EqualValues(t, 200_000, count)
	}
}

func TestUnknownKeysAreToldOnce(t *testing.T) {
	_, warnings, err := parse([]byte(`[{"id": "p", "currency": "EUR", "models": [
		{"match": {"equals": "a"}, "discount": 1, "prices": [{"constraints": {}, "prices": {}}]},
		{"match": {"equals": "b"}, "discount": 1, "prices": {}}]}]`))
	require.NoError(t, err)
	assert.Equal(t, []string{
		`the unknown key "currency" is ignored`, `the unknown key "discount" is ignored`, `the unknown key "constraints" is ignored`,
	}, warnings)
}

func FuzzParse(f *testing.F) {
	for _, model := range []string{"claude-long", "hourly", "thinker", "openai/gpt-a-20260131"} {
		f.Add(listPrices, "", model, int64(3e6), int64(5))
		f.Add(listPrices, "openai", model, int64(10), int64(5))
	}
	for content := range badFiles {
		f.Add(content, "p", "m", int64(10), int64(5))
	}
	f.Fuzz(func(t *testing.T, content, provider, model string, total, part int64) {
		once, err := New([]File{{Text: content}})
		if err != nil {
			return
		}
		twice, err := New([]File{{Text: content}, {Text: content}})
		require.NoError(t, err)
		r := ask(provider, model, noon, usage.Tokens{total, total, part, part, part})
		require.Equal(t, answer(once, r), answer(twice, r))
		if once.Tariff(r).IsPriced() {
			require.Regexp(t, `^(0|[1-9]\d*)(\.\d*[1-9])?$`, answer(once, r))
		}
	})
}

func TestProvidersBesideUnits(t *testing.T) {
	table := load(t, `{"units": {}, "providers": `+listPrices+`}`)
	assert.Empty(t, table.Warnings())
	assert.Equal(t, "10", answer(table, ask("openai", "gpt-a", noon, million)))
}

func TestARateUnderOneSpellingIsTold(t *testing.T) {
	warnings := load(t, listPrices, oneModel("vertex_ai", "gemini-a", `{}`)).Warnings()
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `provider "vertex_ai" prices only requests that spell it so; "google" would`)
	assert.Empty(t, load(t, listPrices, listPrices, oneModel("google", "gemini-a", `{}`), oneModel("ollama", "m", `{}`)).Warnings())
}
