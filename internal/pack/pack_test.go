package pack_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

func recordings(t testing.TB) agenttest.Spans {
	spans, err := agenttest.Read("../../testdata/corpus/strands-plus-otel-openai")
	require.NoError(t, err)
	return spans.Shuffled(rand.New(rand.NewPCG(1, 1)))
}

func split(td ptrace.Traces) []pack.Part {
	var splitter pack.Splitter
	splitter.Survey(td, nil)
	return splitter.Take(td, nil)
}

func TestPackedSpansComeBackWholeAndByTrace(t *testing.T) {
	spans := recordings(t)
	var out agenttest.Spans
	for _, part := range split(spans.Traces()) {
		twice := new(pack.Compressor).Compress(part.Chunk, part.Chunk)
		assert.Less(t, twice.Heap(), part.Heap())
		assert.InEpsilon(t, twice.Size(), 2*part.Size(), 0.25)
		unpacked, err := new(pack.Unpacker).Unpack(nil, twice)
		require.NoError(t, err)
		require.Len(t, unpacked, 2*part.Spans)
		for _, span := range unpacked {
			assert.Equal(t, part.ID, span.TraceID())
		}
		out = append(out, unpacked[part.Spans:]...)
	}
	assert.Equal(t, spans.Canonical(), out.Canonical())
}

func TestOnlyEqualOriginsShareAResourceAcrossRequests(t *testing.T) {
	edits := []func(ptrace.ResourceSpans, ptrace.ScopeSpans){
		func(ptrace.ResourceSpans, ptrace.ScopeSpans) {},
		func(r ptrace.ResourceSpans, _ ptrace.ScopeSpans) { r.Resource().Attributes().PutInt("shard", 1) },
		func(r ptrace.ResourceSpans, _ ptrace.ScopeSpans) { r.Resource().SetDroppedAttributesCount(1) },
		func(r ptrace.ResourceSpans, _ ptrace.ScopeSpans) { r.SetSchemaUrl("1") },
		func(_ ptrace.ResourceSpans, s ptrace.ScopeSpans) { s.Scope().SetVersion("1") },
		func(_ ptrace.ResourceSpans, s ptrace.ScopeSpans) { s.SetSchemaUrl("1") },
	}
	request := func(edit func(ptrace.ResourceSpans, ptrace.ScopeSpans), spans int) ptrace.Traces {
		td := ptrace.NewTraces()
		resource := td.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr("shard", "1")
		scope := resource.ScopeSpans().AppendEmpty()
		for range spans {
			scope.Spans().AppendEmpty()
		}
		edit(resource, scope)
		return td
	}
	var splitter pack.Splitter
	var batcher pack.Batcher
	for _, edit := range slices.Concat(edits, edits) {
		td := request(edit, 1)
		splitter.Survey(td, nil)
		spans, err := new(pack.Unpacker).Unpack(nil, splitter.Take(td, nil)[0].Chunk)
		require.NoError(t, err)
		batcher.Add(spans[0])
	}
	want := ptrace.NewTraces()
	for _, edit := range edits {
		request(edit, 2).ResourceSpans().MoveAndAppendTo(want.ResourceSpans())
	}
	assert.Equal(t, pack.Marshal(want), pack.Marshal(batcher.Take()[0].Traces))
}

func TestBatchesAreBoundedInSpansAndBytes(t *testing.T) {
	b := agenttest.NewBuilder(1)
	for range pack.MaxBatchSpans + 1 {
		b.Add(agenttest.Root, "small", 0, 1, nil)
	}
	b.Add(agenttest.Root, strings.Repeat("x", pack.MaxBatchBytes), 0, 1, nil)
	b.Add(agenttest.Root, "small", 0, 1, nil)
	var batcher pack.Batcher
	for _, span := range b.Spans {
		batcher.Add(span)
	}
	var counts []int
	for _, batch := range batcher.Take() {
		counts = append(counts, batch.Traces.SpanCount())
	}
	assert.Equal(t, []int{pack.MaxBatchSpans, 1, 1, 1}, counts)
}

func FuzzDamagedChunkCostsNoOther(f *testing.F) {
	b := agenttest.NewBuilder(1)
	b.Add(agenttest.Root, "whole", 0, 1, agenttest.Agent("a"))
	whole := split(b.Spans.Traces())[0].Open(new([]byte))
	for _, length := range []int{1, len(whole) / 2, len(whole)} {
		f.Add(whole[:length])
	}
	f.Add([]byte{0, 0})
	f.Fuzz(func(t *testing.T, damaged []byte) {
		spans, err := new(pack.Unpacker).Unpack(nil, pack.Packed(damaged), pack.Packed(whole))
		if err != nil {
			require.ErrorIs(t, err, pack.ErrDamaged)
		}
		require.Equal(t, "whole", spans[len(spans)-1].Name())
	})
}
