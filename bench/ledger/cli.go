package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// cost is what one command took.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

// runCLI returns the command's output.
func runCLI(ctx context.Context, arguments ...string) ([]byte, cost, error) {
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, harness.CLI, arguments...)
	cmd.Stdout, cmd.Stderr = &out, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, cost{}, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	// The peak in a child's rusage starts from its parent's, so it is read from /proc.
	for peakKiB, ticks := 0, time.Tick(5*time.Millisecond); ; {
		select {
		case <-ticks:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // It may have just ended.
			if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
				_, _ = fmt.Sscan(rest, &peakKiB)
			}
		case err := <-done:
			return out.Bytes(), cost{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), float64(peakKiB) / 1024}, err
		}
	}
}
