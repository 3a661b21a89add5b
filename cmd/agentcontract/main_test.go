package main

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func cli(stdin string, arguments ...string) outcome {
	var stdout, stderr strings.Builder
	status := run(arguments, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// lines returns the spans as OTLP JSON, one on each line.
func lines(t *testing.T, spans agenttest.Spans) string {
	var text []byte
	for one := range slices.Chunk(spans, 1) {
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(one.Traces())
		require.NoError(t, err)
		text = append(append(text, line...), '\n')
	}
	return string(text)
}

// incident has a retried call, one that vanishes, an overrun and tokens that are recorded three times.
func incident(tool string) agenttest.Spans {
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "invoke_agent planner", 0, 1000, agenttest.Agent("planner").With(agenttest.Usage(300, 30)).With(agenttest.Attributes{"team": "travel"}))
	requests := []agenttest.Request{{Name: tool, ID: "call_1"}, {Name: "refund", ID: "call_2"}}
	chat := b.Add(agent, "chat", 10, 200, agenttest.Chat(100, 10, requests...).With(agenttest.Attributes{"gen_ai.input.messages": "a secret"}))
	b.Add(chat, "chat (client)", 20, 190, agenttest.Chat(100, 10))
	agenttest.Fail(b.Add(agent, "execute_tool "+tool, 210, 300, agenttest.Tool(tool, "call_1")))
	b.Add(agent, "execute_tool "+tool, 310, 1340, agenttest.Tool(tool, "call_1"))
	b.Add(agent, "chat", 700, 900, agenttest.Chat(200, 20))
	return b.Spans
}

var update = flag.Bool("update", false, "rewrite the golden files")

func TestTextIsAsReviewed(t *testing.T) {
	for name, arguments := range map[string][]string{"check": {"check", "--by", "team", "-"}, "explain": {"explain", "-"}} {
		golden(t, name+".txt", cli(lines(t, incident("search")), arguments...).stdout)
	}
}

func golden(t *testing.T, name, got string) {
	path := filepath.Join("testdata", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func TestTextFromTracesStaysText(t *testing.T) {
	input := lines(t, incident("\u202e</script><img>\r\n\t\u009b2J"))
	for _, arguments := range [][]string{{"check", "-"}, {"explain", "-"}, {"check", "--format", "html", "-"}} {
		out := cli(input, arguments...).stdout
		require.Contains(t, out, "img")
		for _, unsafe := range []string{"\r", "a secret", "Oslo"} {
			assert.NotContains(t, out, unsafe, arguments)
		}
		if slices.Contains(arguments, "html") {
			assert.NotContains(t, out, "<img")
		} else {
			assert.False(t, strings.ContainsAny(out, "\x1b\u009b\u202e\t"), arguments)
		}
	}
}

func TestEveryRecordingCanBeShown(t *testing.T) {
	recordings, err := agenttest.Recordings("../../testdata")
	require.NoError(t, err)
	var paths []string
	for _, recording := range recordings {
		paths = append(paths, recording.Path)
		assert.Contains(t, cli("", "explain", recording.Path).stdout, "trace ", recording.Path)
	}
	assert.Contains(t, cli("", append([]string{"check"}, paths...)...).stdout, "By service")
	assert.Contains(t, cli("", append([]string{"check", "--format", "html"}, paths...)...).stdout, "waterfall")
}

func TestRulesAreListedAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/rules.md")
	require.NoError(t, err)
	for _, name := range rules.Names() {
		assert.Contains(t, cli("", "rules").stdout, name)
		assert.Contains(t, string(page), "### `"+name+"`")
	}
}

func TestConfigIsTheCollectorsOwn(t *testing.T) {
	t.Setenv("OVERRUN", "ignore")
	config := write(t, `
processors:
  memory_limiter: {limit_mib: 100}
  agent_contract:
  agent_contract/lenient:
    action: drop
    rules: {outlives_agent: {action: "${env:OVERRUN}"}}
`)
	input := lines(t, incident("search"))
	assert.Contains(t, checkOf(t, input, "--config", config, "--processor", "agent_contract").remaining(rules.Error), "outlives_agent")
	assert.NotContains(t, checkOf(t, input, "--config", config, "--processor", "agent_contract/lenient").remaining(rules.Error), "outlives_agent")
	assert.Contains(t, cli(input, "repair", "--config", config, "--processor", "agent_contract/lenient", "-").stdout, "planner")
	assert.Contains(t, cli(input, "check", "--config", config, "-").stderr, "choose one")
}

func TestUnusableInputExitsWith2(t *testing.T) {
	good := write(t, lines(t, incident("search")))
	for message, arguments := range map[string][]string{
		"needs a ledger":      {"check"},
		"no such file":        {"repair", "absent.json"},
		"empty":               {"check", "-"},
		"line 1":              {"check", write(t, `{"resourceSpans":[{`)},
		`--format is "xml"`:   {"check", "--format", "xml", good},
		"see agentcontract":   {"check", "--fromat", "json", good},
		"needs --config":      {"check", "--processor", "agent_contract", good},
		"there is no agent_c": {"check", "--config", write(t, "processors: {batch: {}}"), good},
		`closure is "x"`:      {"check", "--config", write(t, "processors: {agent_contract: {closure: x}}"), good},
		`"ffff"`:              {"explain", "--trace", "ffff", good},
	} {
		done := cli("", arguments...)
		assert.Equal(t, exitUnusable, done.status, arguments)
		assert.Contains(t, done.stderr, message)
		assert.Empty(t, done.stdout)
	}
}

func TestVersionHelpAndCompletion(t *testing.T) {
	assert.Contains(t, cli("", "--version").stdout, "agentcontract version ")
	assert.Contains(t, cli("", "check", "--help").stdout, "Examples:")
	assert.Contains(t, cli("", "completion", "bash").stdout, "complete ")
	assert.Contains(t, cli("", "__complete", "check", "--format", "").stdout, "html")
}

func TestProgressShowsOnlyOnLongRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		line := progress{out: &out, next: time.Now().Add(progressAfter)}
		line.show("read", 1, 8, "MB")
		line.clear()
		assert.Empty(t, out.String())
		time.Sleep(progressAfter)
		line.show("read", 2, 8, "MB")
		line.clear()
		assert.Equal(t, eraseLine+"read 2 MB of 8 (25%)"+eraseLine, out.String())
	})
}
