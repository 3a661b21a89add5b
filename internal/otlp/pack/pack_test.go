package pack_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

func recordings(t testing.TB) agenttest.Spans {
	spans, err := agenttest.Read("../../../testdata/corpus/strands-plus-otel-openai")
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

func TestScratchSpaceDoesNotOutlastALargeTrace(t *testing.T) {
	b := agenttest.NewBuilder(1)
	b.Add(agenttest.Root, "large", 0, 1, agenttest.Attributes{"prompt": strings.Repeat("a", 8<<20)})
	chunk := split(b.Spans.Traces())[0].Chunk
	compressed := new(pack.Compressor).Compress(chunk)
	assert.Less(t, agenttest.Retained(func() *pack.Compressor {
		compressor := new(pack.Compressor)
		compressor.Compress(chunk)
		return compressor
	}), 1<<20)
	assert.Less(t, agenttest.Retained(func() *pack.Unpacker {
		unpacker := new(pack.Unpacker)
		_, err := unpacker.Unpack(nil, compressed)
		require.NoError(t, err)
		return unpacker
	}), 1<<20)
	runtime.KeepAlive(b)
	runtime.KeepAlive(chunk)
}

func TestOnlySoManyOriginsAreCached(t *testing.T) {
	assert.Less(t, agenttest.Retained(func() *pack.Splitter {
		splitter := new(pack.Splitter)
		for i := range 5000 {
			td := ptrace.NewTraces()
			resource := td.ResourceSpans().AppendEmpty()
			resource.Resource().Attributes().PutStr("host", fmt.Sprintf("%01000d", i))
			resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
			splitter.Survey(td, nil)
			splitter.Take(td, nil)
		}
		return splitter
	}), 1<<20)
}

func TestSmallChunksShareADictionary(t *testing.T) {
	var compressor pack.Compressor
	var splitter pack.Splitter
	var unpacker pack.Unpacker
	compress := func(number uint64) (share float64) {
		spans := agenttest.Generate(number, agenttest.Options{}).Spans[:2]
		want, td := spans.Clone().Canonical(), spans.Traces()
		splitter.Survey(td, nil)
		chunk := compressor.Compress(splitter.Take(td, nil)[0].Chunk)
		got, err := unpacker.Unpack(nil, chunk)
		require.NoError(t, err)
		require.Equal(t, want, agenttest.Spans(got).Canonical())
		return float64(chunk.Heap()) / float64(chunk.Size())
	}
	alone := compress(0)
	for number := range uint64(10_000) {
		compress(number)
	}
	assert.Less(t, compress(0), 0.6*alone)
}
