package main

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

// heldTraces keeps spans, compressed, until the input ends.
type heldTraces struct {
	splitter   pack.Splitter
	compressor pack.Compressor
	byID       map[pcommon.TraceID]*heldTrace
}

type heldTrace struct {
	id pcommon.TraceID
	pack.Outline
	chunks []pack.Chunk
}

func (h *heldTraces) add(td ptrace.Traces) {
	if h.byID == nil {
		h.byID = map[pcommon.TraceID]*heldTrace{}
	}
	h.splitter.Survey(td)
	for _, part := range h.splitter.Take(td, nil) {
		t := h.byID[part.ID]
		if t == nil {
			t = &heldTrace{id: part.ID}
			h.byID[part.ID] = t
		}
		t.Add(part.Outline)
		t.chunks = append(t.chunks, h.compressor.Compress(part.Chunk))
	}
}

// repair writes the traces in order of start, each on lines of its own.
func (h *heldTraces) repair(policy *judge.Policy, w io.Writer) error {
	var unpacker pack.Unpacker
	var batcher pack.Batcher
	repairer, out := judge.New(policy), bufio.NewWriter(w)
	for _, t := range slices.SortedFunc(maps.Values(h.byID), func(a, b *heldTrace) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), bytes.Compare(a.id[:], b.id[:]))
	}) {
		spans, err := unpacker.Unpack(nil, t.chunks...)
		if err != nil {
			return err
		}
		for _, span := range repairer.Open(t.id, spans, judge.Memory{}, 0).Release(false).Spans {
			batcher.Add(span)
		}
		for _, batch := range batcher.Take() {
			line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(batch)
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
