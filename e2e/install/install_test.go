package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
)

const module = "github.com/agentcontractprocessor/agentcontractprocessor"

const manifest = `
dist: {name: otelcol, output_path: out}
receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
processors:
  - gomod: %[1]s %[2]s
connectors:
  - gomod: %[1]s %[2]s
    import: %[1]s/agentledgerconnector
`

// assertInstalled builds a collector from the manifest in dir, and has it and the CLI there do the main job.
func assertInstalled(t *testing.T, dir string, env []string) {
	harness.Command(t, dir, env, harness.Path(".build", "tools", "builder"), "--config", "manifest.yaml")
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{
		Binary: filepath.Join(dir, "out", "otelcol"), Example: "repair", Configs: []string{harness.Quick}, Env: harness.Serve(t, sink.Add).Env(),
	})
	recording := harness.Path("testdata", "corpus", "vercel-ai-genai", "never_executed.json")
	require.NoError(t, harness.Dial(t, c).Send(t.Context(), harness.Read(t, recording).Traces()))
	c.Drain(t)
	assert.Len(t, sink.Spans().With(attr.Synthetic), 1)

	cli := filepath.Join(dir, "agentcontract")
	repaired := harness.WriteFile(t, dir, "repaired.jsonl", harness.Command(t, dir, nil, cli, "repair", recording))
	assert.Equal(t, sink.Spans().Canonical(), harness.Read(t, repaired).Canonical())
	t.Log(harness.Command(t, dir, nil, cli, "--version"))
}

func TestFromAGitURL(t *testing.T) {
	dir, repository := t.TempDir(), t.TempDir()
	harness.Command(t, "", nil, "git", "clone", "--bare", harness.Path(), repository)
	commit := strings.TrimSpace(harness.Command(t, repository, nil, "git", "rev-parse", "HEAD"))
	env := []string{
		"GONOPROXY=" + path.Dir(module), "GONOSUMDB=" + path.Dir(module), "GOBIN=" + dir,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	version := strings.TrimSpace(harness.Command(t, dir, env, "go", "list", "-m", "-f", "{{.Version}}", module+"@"+commit))
	harness.Command(t, dir, env, "go", "install", module+"/cmd/agentcontract@"+version)
	harness.WriteFile(t, dir, "manifest.yaml", fmt.Sprintf(manifest, module, version))
	assertInstalled(t, dir, env)
}

func TestFromTheSourceArchive(t *testing.T) {
	sums, err := os.ReadFile(harness.Path("dist", "SHA256SUMS"))
	require.NoError(t, err, "run make dist")
	dir := t.TempDir()
	for line := range strings.Lines(string(sums)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		archive, err := os.ReadFile(harness.Path("dist", name))
		require.NoError(t, err)
		assert.Equal(t, sum, fmt.Sprintf("%x", sha256.Sum256(archive)))
		harness.Command(t, dir, nil, "tar", "-xzf", harness.Path("dist", name))
	}
	sources, err := filepath.Glob(filepath.Join(dir, "agentcontractprocessor-*"))
	require.NoError(t, err)
	require.Len(t, sources, 1)

	harness.Command(t, sources[0], []string{"GOBIN=" + dir}, "go", "install", "./cmd/agentcontract")
	harness.WriteFile(t, dir, "manifest.yaml", fmt.Sprintf(manifest, module, "v0.1.0")+fmt.Sprintf("replaces: [%q]\n", module+" => "+sources[0]))
	assertInstalled(t, dir, nil)
}
