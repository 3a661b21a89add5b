package ledger

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// cost is what one command took.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

// peakMiB reads it from /proc, since the peak in a child's rusage starts from its parent's.
func peakMiB(process *os.Process) (mib float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid)) // It may have just ended.
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		_, _ = fmt.Sscan(rest, &mib)
	}
	return mib / 1024
}

// run returns the output of a command, which may end with status 1.
func run(b *testing.B, program string, arguments ...string) (output []byte, spent cost) {
	var out bytes.Buffer
	cmd := exec.CommandContext(b.Context(), program, arguments...)
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	start := time.Now()
	require.NoError(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for ticks := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-ticks:
			spent.peakMiB = max(spent.peakMiB, peakMiB(cmd.Process))
		case <-done:
			require.Contains(b, []int{0, 1}, cmd.ProcessState.ExitCode(), arguments)
			spent.wall, spent.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return out.Bytes(), spent
		}
	}
}

// limit is the most that something may take. Zero is no limit.
type limit struct {
	wall time.Duration
	mib  float64
}

func (l limit) report(b *testing.B, name string, spent cost) {
	fmt.Printf("  %-44s %7.3f s %7.3f s of CPU %4.0f MiB\n", name, spent.wall.Seconds(), spent.cpu.Seconds(), spent.peakMiB)
	if l.wall > 0 && spent.wall > l.wall || l.mib > 0 && spent.peakMiB > l.mib {
		b.Errorf("%s is past %s or %v MiB", name, l.wall, l.mib)
	}
}

// ask reports the median of three runs of a command that only reads, and returns its JSON.
func (l limit) ask(b *testing.B, name string, arguments ...string) gjson.Result {
	var output []byte
	costs := make([]cost, 3)
	for i := range costs {
		output, costs[i] = run(b, harness.CLI, append(arguments, "--format", "json")...)
	}
	slices.SortFunc(costs, func(x, y cost) int { return cmp.Compare(x.wall, y.wall) })
	l.report(b, name, costs[1])
	return gjson.ParseBytes(output)
}
