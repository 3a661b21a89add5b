package agentcontractprocessor

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/confmap"
)

func load(t *testing.T, text string) (*Config, error) {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	config := createDefaultConfig().(*Config)
	if err := conf.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func TestDocumentedDefaults(t *testing.T) {
	page, err := os.ReadFile("docs/reference/settings.md")
	require.NoError(t, err)
	_, block, _ := strings.Cut(string(page), "```yaml\nprocessors:\n  agent_contract:\n")
	block, _, _ = strings.Cut(block, "```")
	require.Contains(t, block, "max_buffer_mib")
	config, err := load(t, block)
	require.NoError(t, err)
	config.Rules, config.IgnoreTools, config.Overrides, config.MetadataKeys, config.Dialects, config.Inherit = nil, nil, nil, nil, nil, nil
	assert.Equal(t, createDefaultConfig(), config)
}

func TestBadSettingNamesKeyValueAndWhatIsAllowed(t *testing.T) {
	for text, parts := range map[string][]string{
		"action: fix":                              {"action", `"fix"`, "annotate", "repair", "drop"},
		"action: ignore":                           {"action", `"ignore"`, "annotate"},
		"closure: strict":                          {"closure", `"strict"`, "optimistic", "containment"},
		"tool_anchor: x":                           {"tool_anchor", `"x"`, "executor"},
		"tool_retries: x":                          {"tool_retries", `"x"`, "unique_ids"},
		"usage_rollup: x":                          {"usage_rollup", `"x"`, "reconcile"},
		"rules: {outlives: {action: drop}}":        {"rules", "outlives", "outlives_agent"},
		"rules: {usage_invalid: {action: repair}}": {"rules::usage_invalid", "repair", "annotate"},
		"ignore_tools: ['(']":                      {"ignore_tools", "("},
		"end_time_tolerance: -1s":                  {"end_time_tolerance", "-1s", "0"},
		"window: {idle_timeout: 120}":              {"window::idle_timeout", "120ns", "unit"},
		"window: {max_age: 0s}":                    {"window::max_age", "0s"},
		"warn_above: {calls: -1}":                  {"warn_above::calls", "-1", "0 for no limit"},
		"max_buffer_mib: 0":                        {"max_buffer_mib", "0", "from 1"},
		"metadata_keys: [team, Team]":              {"metadata_keys", "Team"},
		"metadata_cardinality_limit: 0":            {"metadata_cardinality_limit", "1 or more"},
		"retry_on_failure: {multiplier: -1}":       {"retry_on_failure", "multiplier"},
		"overrides: [{action: repair}]":            {"overrides::0", "conditions"},
		"overrides: [{conditions: ['span.title == 1'], action: drop}]": {"overrides::0", "title"},
		"max_buffer: 5": {"max_buffer"},
		"dialects: [{match: {scope: a}, role: {tool: [t]}}]":                      {"dialects::0::name"},
		"dialects: [{name: a, role: {tool: [t]}}]":                                {"dialects::0::match", "attribute, scope or span_name"},
		"dialects: [{name: a, match: {scope: '('}, role: {tool: [t]}}]":           {"dialects::0::match::scope", "(", "RE2"},
		"dialects: [{name: a, match: {scope: a}, role: {tool: [t], model: [T]}}]": {"dialects::0::role::tool", "role::model"},
		"dialects: [{name: a, match: {scope: a}, role: {from: kind}}]":            {"dialects::0::role::from", "kind"},
		"dialects: [{name: a, match: {scope: a}, keys: {model: ['']}}]":           {"dialects::0::keys::model"},
		"dialects: [{name: a, match: {scope: a}, keys: {tokens_in: a}}]":          {"dialects", "tokens_in"},
		"dialects: [{name: a, match: {scope: a}, failed_when: 'ok == false'}]":    {"dialects::0::failed_when", "KEY=VALUE"},
		"dialects: [{name: a, match: {attribute: 'a.*'}, role: {tool: t}}]":       {"dialects::0::match::attribute", "a.*"},
		"dialects: [{name: a, match: {scope: a}, keys: {model: 'a.*'}}]":          {"dialects::0::keys::model", "no *"},
		"dialects: [{name: a, match: {scope: a}, role: {tool: 't*k'}}]":           {"dialects::0::role::tool", "t*k"},
		"dialects: [{name: a, match: {scope: a}}]":                                {"dialects::0::role and keys"},
	} {
		_, err := load(t, text)
		for _, part := range parts {
			require.ErrorContains(t, err, part, text)
		}
	}
}

func TestSchemaHasEveryKey(t *testing.T) {
	schema, err := os.ReadFile("config.schema.json")
	require.NoError(t, err)
	conf := confmap.New()
	require.NoError(t, conf.Marshal(createDefaultConfig()))
	require.NotEmpty(t, conf.AllKeys())
	for _, key := range conf.AllKeys() {
		assert.True(t, gjson.GetBytes(schema, "properties."+strings.ReplaceAll(key, "::", ".properties.")).Exists(), key)
	}
}
