package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

const (
	module = "github.com/agentcontractprocessor/agentcontractprocessor"
	latest = module + " latest"
)

// otherComponents are what a user's manifest has before the README's lines are added.
const otherComponents = `
dist: {name: otelcol, output_path: out}
receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
`

// otherExporters shares its key with the README's exporter.
const otherExporters = "\nexporters:\n  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0\n"

// fromReadme returns the first match of a pattern's group.
func fromReadme(t *testing.T, pattern string) string {
	readme, err := os.ReadFile(harness.Path("README.md"))
	require.NoError(t, err)
	found := regexp.MustCompile(pattern).FindSubmatch(readme)
	require.NotNil(t, found, "the README lacks %s", pattern)
	return string(found[1])
}

// writeManifest writes the README's manifest, with another source of the module in place of the latest.
func writeManifest(t *testing.T, dir, source string) {
	manifest := fromReadme(t, "(?s)```yaml\n# builder-config.yaml\n(.*?)```")
	require.Contains(t, manifest, "=> "+latest)
	manifest = strings.NewReplacer("=> "+latest, "=> "+source, "\nexporters:\n", otherExporters).Replace(manifest)
	harness.WriteFile(t, dir, "manifest.yaml", otherComponents+manifest)
}

// head is how versions name the commit under test.
func head(t *testing.T) string {
	return harness.Command(t, harness.Path(), nil, "git", "rev-parse", "HEAD")[:12]
}

// assertInstalled builds a collector from the manifest in dir, and has it and the CLI there do the main job.
func assertInstalled(t *testing.T, dir string, env []string) {
	harness.Command(t, dir, env, harness.Path(".build", "tools", "builder"), "--config", "manifest.yaml")
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{
		Binary:  filepath.Join(dir, "out", "otelcol"),
		Text:    fromReadme(t, "(?s)```yaml\n# collector.yaml\n(.*?)```"),
		Configs: []string{harness.Quick, harness.Settings("action: repair")},
		Env:     harness.Serve(t, sink.Add).Env(),
	})
	recording := harness.Path("testdata", "corpus", "vercel-ai-genai", "never_executed.json")
	require.NoError(t, harness.Dial(t, c).Send(t.Context(), harness.Read(t, recording).Traces()))
	c.Drain(t)
	harness.Await(t, "the repaired trace", func() bool { return len(sink.Spans().With(attr.Synthetic)) == 1 })

	cli := filepath.Join(dir, "agentcontract")
	repaired := harness.WriteFile(t, dir, "repaired.jsonl", harness.Command(t, dir, nil, cli, "repair", recording))
	assert.Equal(t, sink.Spans().Canonical(), harness.Read(t, repaired).Canonical())

	assert.Regexp(t, `\ntotal +2 +312 +24 `, harness.Command(t, c.Dir, nil, cli, "bill", "ledger.db"))

	address := harness.FreeAddress()
	harness.Background(t, "http://"+address, cli, "serve", "--listen", address, c.Database())
	bill, err := harness.Get("http://" + address + "/api/v1/bill")
	require.NoError(t, err)
	assert.Regexp(t, `"input_tokens": *312`, bill)
}

func TestFromAGitURL(t *testing.T) {
	dir, repository := t.TempDir(), t.TempDir()
	// Without tags, the latest version is the commit under test.
	harness.Command(t, "", nil, "git", "clone", "--bare", "--no-tags", harness.Path(), repository)
	env := []string{
		"GONOPROXY=" + path.Dir(module), "GONOSUMDB=" + path.Dir(module), "GOBIN=" + dir,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	version := strings.TrimSpace(harness.Command(t, dir, env, "go", "list", "-m", "-f", "{{.Version}}", module+"@"+head(t)))
	harness.Command(t, dir, env, "go", "install", fromReadme(t, `go install (\S+@latest)`))
	assert.Equal(t, "agentcontract version "+version+"\n", harness.Command(t, dir, nil, filepath.Join(dir, "agentcontract"), "--version"))

	writeManifest(t, dir, latest)
	assertInstalled(t, dir, env)
	assert.Contains(t, harness.Command(t, dir, nil, "go", "version", "-m", filepath.Join("out", "otelcol")), module+"\t"+version)

	writeManifest(t, dir, module+" "+head(t))
	harness.Command(t, dir, env, harness.Path(".build", "tools", "builder"), "--config", "manifest.yaml", "--skip-compilation")
	assert.Contains(t, harness.Command(t, filepath.Join(dir, "out"), env, "go", "list", "-m", module), "=> "+module+" "+version)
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
	binaries, err := filepath.Glob(filepath.Join(dir, "agentcontract-*-"+runtime.GOOS+"-"+runtime.GOARCH, "agentcontract"))
	require.NoError(t, err)
	require.Len(t, binaries, 1)
	for _, cli := range []string{filepath.Join(dir, "agentcontract"), binaries[0]} {
		assert.Contains(t, harness.Command(t, dir, nil, cli, "--version"), "+"+head(t))
	}

	writeManifest(t, dir, sources[0])
	assertInstalled(t, dir, nil)
}
