package ledger

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

const readers = 20

func measureServer(b *testing.B, ledger string, q *quarter) {
	address := harness.FreeAddress()
	server := exec.CommandContext(b.Context(), harness.CLI, "serve", "--listen", address, ledger)
	server.Stderr = os.Stderr
	require.NoError(b, server.Start())
	defer func() {
		_ = server.Process.Kill() // It fails only if the process has ended.
		_ = server.Wait()
	}()
	harness.Await(b, "the server", func() bool {
		_, err := harness.Get("http://" + address + "/budgets")
		return err == nil
	})
	const month = "?from=2025-03&to=2025-04"
	pages := []string{
		"/" + month, "/" + month + "&by=user.id", "/" + month + "&by=model&where=team%3Dteam-07", "/?from=2025-01&to=2025-04",
		"/runs" + month, "/runs" + month + "&where=team%3Dteam-07", "/runs/" + traceID(q.runs/2).String(),
		"/calls" + month, "/calls" + month + "&outcome=rejected&where=team%3Dteam-07", "/findings" + month, "/findings" + month + "&rule=outlives_agent",
	}
	get := func(path string) time.Duration {
		start := time.Now()
		if _, err := harness.Get("http://" + address + path); err != nil {
			b.Errorf("%s: %v", path, err)
		}
		return time.Since(start)
	}
	for _, path := range pages {
		times := []time.Duration{get(path), get(path), get(path)}
		slices.Sort(times)
		limit{wall: time.Second}.report(b, strings.Replace(path, month, "?", 1), cost{wall: times[1]})
	}

	var reading sync.WaitGroup
	start := time.Now()
	for reader := range readers {
		reading.Go(func() {
			for i := range 3 {
				get(pages[(reader+i)%len(pages)])
			}
		})
	}
	reading.Wait()
	limit{mib: 300}.report(b, fmt.Sprint(readers, " readers, three pages each"), cost{wall: time.Since(start), peakMiB: peakMiB(server.Process)})
}
