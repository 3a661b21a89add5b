package deploy

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
)

func TestAlerts(t *testing.T) {
	harness.Command(t, harness.Path("deploy", "prometheus"), nil, "promtool", "test", "rules", "alerts_test.yaml")
	rules, runbook := read(t, "deploy", "prometheus", "alerts.yaml"), read(t, "docs", "guides", "runbook.md")
	tests := read(t, "deploy", "prometheus", "alerts_test.yaml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		assert.Contains(t, runbook, "## "+alert[1])
		assert.Contains(t, tests, alert[1])
	}
}

func read(t *testing.T, path ...string) string {
	text, err := os.ReadFile(harness.Path(path...))
	require.NoError(t, err)
	return string(text)
}

func TestManifestsBuildAndFitTheirConfigurations(t *testing.T) {
	for _, name := range []string{"gateway", "sidecar"} {
		built := harness.Command(t, "", nil, "kustomize", "build", harness.Path("deploy", "kubernetes", name))
		config := read(t, "examples", name+".yaml")
		number := func(text, pattern string) int {
			match := regexp.MustCompile(pattern).FindStringSubmatch(strings.ReplaceAll(text, "1Gi", "1024Mi"))
			require.NotNil(t, match, pattern)
			n, err := strconv.Atoi(match[1])
			require.NoError(t, err)
			return n
		}
		limit := number(built, `limits:\s+memory: (\d+)Mi`)
		assert.Greater(t, limit, 2*number(config, `max_buffer_mib: (\d+)`)+100)
		assert.Greater(t, limit, number(config, ` limit_mib: (\d+)`))
		assert.Greater(t, number(built, `terminationGracePeriodSeconds: (\d+)`), number(config, `shutdown_timeout: (\d+)s`))
		assert.Contains(t, built, "runAsNonRoot: true")
		assert.Regexp(t, `configMap:\s+name: [a-z-]+-config-\w+`, built, "the volume names the generated ConfigMap")
	}
}

func TestTheManifestsOfServeBuild(t *testing.T) {
	built := harness.Command(t, "", nil, "kustomize", "build", harness.Path("deploy", "kubernetes", "serve"))
	assert.Regexp(t, `configMap:\s+name: [a-z-]+-config-\w+`, built)
	_, err := budget.Read(harness.Path("deploy", "kubernetes", "serve", "budgets.yaml"))
	assert.NoError(t, err)
}
