// Package repaired writes whole traces as the processor would send them on.
package repaired

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// Traces keeps spans, compressed, until the input ends.
type Traces struct {
	policy     *judge.Policy
	judge      *judge.Judge
	splitter   pack.Splitter
	compressor pack.Compressor
	byID       map[pcommon.TraceID]*heldTrace
}

type heldTrace struct {
	id pcommon.TraceID
	facts.Summary
	facts  []byte
	chunks []pack.Chunk
}

// New returns no traces, which the policy will repair.
func New(policy *judge.Policy) *Traces {
	return &Traces{policy: policy, judge: judge.New(policy), byID: map[pcommon.TraceID]*heldTrace{}}
}

// Add takes a batch of spans.
func (h *Traces) Add(td ptrace.Traces) {
	h.policy.RemoveUntrusted(td)
	h.splitter.Survey(td, nil)
	for _, part := range h.splitter.Take(td, nil) {
		t := h.byID[part.ID]
		if t == nil {
			t = &heldTrace{id: part.ID}
			h.byID[part.ID] = t
		}
		read, summary := h.judge.ReadAll(part.Uncompressed())
		t.Add(summary)
		t.facts, t.chunks = append(t.facts, read...), append(t.chunks, h.compressor.Compress(part.Chunk))
	}
}

// Write writes the traces in order of start, each on lines of its own.
func (h *Traces) Write(w io.Writer) error {
	var unpacker pack.Unpacker
	var batcher pack.Batcher
	out := bufio.NewWriter(w)
	for _, t := range slices.SortedFunc(maps.Values(h.byID), func(a, b *heldTrace) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), bytes.Compare(a.id[:], b.id[:]))
	}) {
		spans, err := unpacker.Unpack(nil, t.chunks...)
		if err != nil {
			return err
		}
		for _, span := range h.judge.Open(judge.Input{ID: t.id, Facts: t.facts, GenAI: t.GenAI}).Release(spans, false).Spans {
			batcher.Add(span)
		}
		for _, batch := range batcher.Take() {
			line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(batch.Traces)
			if err == nil {
				_, err = out.Write(append(line, '\n'))
			}
			if err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
