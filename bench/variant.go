package main

import (
	"fmt"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
)

// step is a processor and its settings, in YAML.
type step struct{ kind, settings string }

// variant is one pipeline under test.
type variant struct {
	name  string
	steps func(wait time.Duration) []step
	// compression is the exporter's. Without any, the baseline is at its lowest.
	compression string
}

func (v variant) gzipped() *variant {
	v.name, v.compression = v.name+", gzip", "gzip"
	return &v
}

// batch keeps the peers from making one request for each trace, in batches of about the size of ours.
var batch = step{"batch", "{send_batch_size: 256, send_batch_max_size: 512}"}

func ourSteps(wait, nonGenAIWait time.Duration, more string) []step {
	return []step{{"agent_contract", fmt.Sprintf(
		"{action: repair, max_buffer_mib: 4096, window: {grace_period: %[1]s, idle_timeout: %[1]s, non_genai_wait: %s}, %s}", wait, nonGenAIWait, more)}}
}

var (
	none         = &variant{name: "no processor", steps: func(time.Duration) []step { return nil }}
	tailSampling = &variant{name: "tail_sampling", steps: func(wait time.Duration) []step {
		return []step{{"tail_sampling", fmt.Sprintf("{decision_wait: %s, num_traces: 100000, policies: [{name: all, type: always_sample}]}", wait)}, batch}
	}}
	groupByTrace = &variant{name: "groupbytrace", steps: func(wait time.Duration) []step {
		return []step{{"groupbytrace", fmt.Sprintf("{wait_duration: %s, num_traces: 100000}", wait)}, batch}
	}}
	ours    = &variant{name: "agent_contract", steps: func(wait time.Duration) []step { return ourSteps(wait, wait, "") }}
	passing = &variant{name: "non_genai_wait: 0", steps: func(wait time.Duration) []step { return ourSteps(wait, 0, "") }}
	stored  = &variant{name: "with storage", steps: func(wait time.Duration) []step { return ourSteps(wait, wait, "storage: file_storage") }}
	tenth   = &variant{name: "a tenth held", steps: func(wait time.Duration) []step { return ourSteps(wait/10, wait/10, "") }}

	noneGzip, passingGzip = none.gzipped(), passing.gzipped()
)

// counter counts the spans that come out, less those that repairs add.
type counter struct{ spans atomic.Int64 }

func (c *counter) add(td ptrace.Traces) {
	emitted := td.SpanCount()
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if _, added := span.Attributes().Get(attr.Synthetic); added {
					emitted--
				}
			}
		}
	}
	c.spans.Add(int64(emitted))
}

// await returns how many of the workload's spans are missing once no more come out.
func (c *counter) await(w *workload, wait time.Duration) (lost int) {
	const patience = 3 * time.Second
	lost = w.spans
	for deadline := time.Now().Add(wait + patience); lost > 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if missing := w.spans - int(c.spans.Load()); missing != lost {
			lost, deadline = missing, time.Now().Add(wait+patience)
		}
	}
	return lost
}
