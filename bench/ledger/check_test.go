package ledger

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

var before = flag.String("before", "", "the path of an earlier release's agentcontract, to compare check with")

// BenchmarkCheck reads the corpus again and again, each time with new ids.
func BenchmarkCheck(b *testing.B) {
	for _, megabytes := range []int{100, 1000} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			path, input := writeLines(b, megabytes*1e6)
			output, spent := run(b, harness.CLI, "check", path)
			fmt.Println()
			limit{mib: 500}.report(b, "check", spent)
			assert.Contains(b, string(output), display.Number(input))
			output, drawn := run(b, harness.CLI, "check", "--format", "html", path)
			limit{mib: 500}.report(b, fmt.Sprintf("check --format html, %d MB written", len(output)/1e6), drawn)
			if *before != "" {
				_, earlier := run(b, *before, "check", path)
				limit{}.report(b, "check, by the earlier release", earlier)
				assert.LessOrEqual(b, spent.wall.Seconds()/earlier.wall.Seconds(), 1.3)
			}
		})
	}
}

// writeLines also returns the input tokens.
func writeLines(b *testing.B, size int) (path string, input int64) {
	recordings, err := agenttest.Recordings(harness.Path("testdata", "corpus"))
	require.NoError(b, err)
	var runs []agenttest.Spans
	var tokens []int64
	for _, recording := range recordings {
		if want := recording.Joined().InputTokens; want != nil {
			runs, tokens = append(runs, harness.Read(b, recording.Path)), append(tokens, *want)
		}
	}
	path = filepath.Join(b.TempDir(), "traces.jsonl")
	file, err := os.Create(path)
	require.NoError(b, err)
	for n := 0; size > 0; n++ {
		spans, own := runs[n%len(runs)].Clone(), traceID(n)
		later := pcommon.NewTimestampFromTime(newYear.Add(time.Duration(n)*time.Minute)) - spans[0].StartTimestamp()
		for _, span := range spans {
			id := span.TraceID()
			copy(id[:8], own[:])
			span.SetTraceID(id)
			span.SetStartTimestamp(span.StartTimestamp() + later)
			span.SetEndTimestamp(span.EndTimestamp() + later)
		}
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(spans.Traces())
		require.NoError(b, err)
		// The mock model numbered its responses afresh in each recording.
		unique := own.String()[:24]
		written, err := fmt.Fprintln(file, strings.NewReplacer("chatcmpl-", "chatcmpl-"+unique, "resp_", "resp_"+unique, "msg_", "msg_"+unique).Replace(string(line)))
		require.NoError(b, err)
		size, input = size-written, input+tokens[n%len(runs)]
	}
	require.NoError(b, file.Close())
	return path, input
}
