// Package backends sends the recordings to real Phoenix and MLflow servers, and reads their totals back.
package backends

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

const (
	uvVersion = "0.13.15"
	// isolated is set in the run that has only loopback.
	isolated = "BACKENDS_ISOLATED"
)

func built(elements ...string) string {
	return harness.Path(append([]string{".build", "backends"}, elements...)...)
}

// TestMain installs the servers, then runs the tests again in a network
// namespace, so that neither server can call out or be reached.
func TestMain(m *testing.M) {
	if os.Getenv(isolated) != "" {
		os.Exit(m.Run())
	}
	uv := built("uv", "bin", "uv")
	steps := [][]string{{"go", "-C", harness.Path(), "build", "-o", built("agentcontract"), "./cmd/agentcontract"}}
	if _, err := os.Stat(uv); err != nil {
		steps = append(steps, []string{"python3", "-m", "venv", built("uv")}, []string{built("uv", "bin", "pip"), "install", "-q", "uv==" + uvVersion})
	}
	for _, name := range []string{"phoenix", "mlflow"} {
		steps = append(steps,
			[]string{uv, "venv", "-q", "--allow-existing", "--python", "3.11", built(name)},
			[]string{uv, "pip", "sync", "-q", "--python", built(name), name + ".txt"})
	}
	steps = append(steps, append([]string{
		"unshare", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec env ` + isolated + `=1 "$@"`, "sh",
	}, os.Args...))
	for _, step := range steps {
		cmd := exec.Command(step[0], step[1:]...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", step[0], err)
			os.Exit(1)
		}
	}
}
