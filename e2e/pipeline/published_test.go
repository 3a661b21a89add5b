package pipeline

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// published returns each configuration of the examples, the README and the docs, by where it is.
// One that has no receivers is shown as an addition to the gateway example.
func published(t *testing.T) map[string]harness.Setup {
	setups := map[string]harness.Setup{}
	for _, pattern := range []string{"examples/*.yaml", "*.md", "docs/*/*.md"} {
		paths, err := filepath.Glob(harness.Path(pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			name, text := filepath.Base(path), string(read(t, path))
			blocks := yamlBlock.FindAllStringSubmatch(text, -1)
			if strings.HasSuffix(name, ".yaml") {
				blocks = [][]string{{"", text}}
			}
			for i, block := range blocks {
				switch config := "\n" + block[1]; {
				case strings.Contains(config, "\nreceivers:") && strings.Contains(config, "\n  pipelines:"):
					setups[fmt.Sprint(name, "#", i)] = harness.Setup{Text: config}
				case !strings.Contains(config, "gomod:") && regexp.MustCompile(`\n(processors|connectors|exporters):`).MatchString(config):
					setups[fmt.Sprint(name, "#", i)] = harness.Setup{Example: "gateway", Configs: []string{config}}
				}
			}
		}
	}
	return setups
}

func TestEachPublishedConfigurationStartsAndKeepsWhatItAcknowledges(t *testing.T) {
	t.Parallel()
	for name, setup := range published(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backend := harness.Serve(t, func(ptrace.Traces) {})
			setup.Env = append(backend.Env(), "GATEWAY="+backend.Address, "KAFKA="+harness.FreeAddress())
			if !strings.Contains(setup.Text, "agent_ledger_sql") || strings.Contains(setup.Text, "kafka") {
				harness.Run(t, setup)
				return
			}
			setup.Configs = []string{harness.Quick}
			c, run := harness.Run(t, setup), agenttest.Generate(1, agenttest.Options{})
			require.NoError(t, harness.Dial(t, c).Send(t.Context(), run.Spans.Traces()))
			require.True(t, c.Kill())
			require.NoError(t, c.Start())
			c.Drain(t)
			assert.Equal(t, run.Tokens, harness.Bill(t, c.Database()).Tokens())
		})
	}
}
