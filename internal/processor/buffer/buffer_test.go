package buffer

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

var (
	start          = time.Unix(1000, 0)
	window         = Window{GracePeriod: 10 * time.Second, IdleTimeout: time.Minute, MaxAge: 2 * time.Minute, NonGenAIWait: time.Second}
	complete       = facts.Summary{Root: true, GenAI: true}
	rootless       = facts.Summary{GenAI: true}
	tenantA, other = tenant.Decode("a"), tenant.Decode("b")
)

const tooLarge = 100_000

func newBuffer() *Buffer { return New(window, func(bytes, _ int) bool { return bytes > tooLarge }) }

// part returns one span of about so many bytes.
func part(id byte, summary facts.Summary, bytes int) *pack.Part {
	b := agenttest.NewBuilder(1)
	b.Add(agenttest.Root, strings.Repeat("x", bytes), 0, 1, nil)
	var splitter pack.Splitter
	td := b.Spans.Traces()
	splitter.Survey(td, nil)
	p := splitter.Take(td, nil)[0]
	p.ID, p.Facts = pcommon.TraceID{id}, []byte{id}
	p.Add(summary)
	return &p
}

func assertDueAfter(t *testing.T, b *Buffer, wait time.Duration) *Trace {
	t.Helper()
	assert.Nil(t, b.NextDue(start.Add(wait-1)))
	due := b.NextDue(start.Add(wait))
	require.NotNil(t, due)
	return due
}

func TestDeadlines(t *testing.T) {
	for wait, summary := range map[time.Duration]facts.Summary{time.Second: {Root: true}, 10 * time.Second: complete, time.Minute: rootless} {
		b := newBuffer()
		b.Add(tenantA, part(1, summary, 1), start)
		assertDueAfter(t, b, wait)
	}
}

func TestTraceThatLacksSomethingWaitsUntilIdleOrMaxAge(t *testing.T) {
	b := newBuffer()
	b.Add(tenantA, part(1, complete, 1), start)
	due := assertDueAfter(t, b, 10*time.Second)
	require.True(t, b.TakeDue(due, start.Add(10*time.Second)))
	b.PutBack(due)
	assertDueAfter(t, b, time.Minute)

	b.Add(tenantA, part(1, rootless, 1), start.Add(115*time.Second))
	due = assertDueAfter(t, b, 2*time.Minute)
	assert.False(t, b.TakeDue(due, start.Add(2*time.Minute)))
	assert.Equal(t, facts.ByMaxAge, due.Early)
}

func TestSpansThatComeWhileCheckedOut(t *testing.T) {
	for _, released := range []bool{false, true} {
		b := newBuffer()
		held := b.Add(tenantA, part(1, complete, 1), start)
		first := assertDueAfter(t, b, 10*time.Second)
		b.TakeDue(first, start)
		held += b.Add(tenantA, part(1, facts.Summary{}, 1), start)
		assert.Nil(t, b.NextDue(start.Add(time.Hour)), "one trace is never judged twice at once")
		wantFacts := []byte{1, 1}
		if released {
			held, wantFacts = held-b.Remove(first, complete), wantFacts[:1]
		} else {
			b.PutBack(first)
		}
		due := assertDueAfter(t, b, 10*time.Second)
		assert.Equal(t, wantFacts, due.Facts)
		b.TakeDue(due, start)
		assert.Equal(t, held, b.Remove(due, complete))
		assert.Zero(t, b.Spans())
		assert.False(t, b.Has(due.Key))
	}
}

func TestTraceThatIsTooLargeLeavesAtOnce(t *testing.T) {
	b := newBuffer()
	held := b.Add(tenantA, part(1, rootless, tooLarge), start)
	held += b.Add(tenantA, part(1, rootless, 1), start)
	assert.Equal(t, held, b.Leaving())
	due := b.NextDue(start)
	assert.Equal(t, facts.ByMemory, due.Early)
	b.TakeDue(due, start)
	b.Remove(due, complete)
	assert.Zero(t, b.Leaving())
}

func TestLargestTracesOfTheLargestTenantLeaveFirst(t *testing.T) {
	b := newBuffer()
	for id, bytes := range []int{4000, 5000, 3000} {
		b.Add(tenantA, part(byte(id), rootless, bytes), start)
	}
	b.Add(other, part(9, rootless, 8000), start)
	b.ReleaseLargest(1, func(tenant.ID) bool { return false })
	due := b.NextDue(start)
	assert.Equal(t, tenant.Trace{Tenant: tenantA, ID: pcommon.TraceID{1}}, due.Key)
	b.TakeDue(due, start)
	assert.Nil(t, b.NextDue(start))

	b.ReleaseLargest(tooLarge, func(owner tenant.ID) bool { return owner == tenantA })
	due = b.NextDue(start)
	assert.Equal(t, other, due.Key.Tenant)
	b.TakeDue(due, start)
	assert.Nil(t, b.NextDue(start), "a tenant that is behind keeps its traces")
}

func TestDrain(t *testing.T) {
	b := newBuffer()
	b.Add(tenantA, part(1, rootless, 1), start)
	b.Drain(start)
	assert.Equal(t, facts.ByShutdown, b.NextDue(start).Early)
}

func TestWhatWaitsLongIsCompressedFirst(t *testing.T) {
	b := newBuffer()
	b.Add(tenantA, part(1, complete, 5000), start)
	b.Add(tenantA, part(2, rootless, 5000), start)
	assert.Nil(t, b.NextToCompress(10_000, 10_000))
	assert.Nil(t, b.NextIdle(start.Add(longIdle-1)))

	waiting := b.NextToCompress(0, 0)
	assert.Equal(t, pcommon.TraceID{2}, waiting.Key.ID)
	assert.Same(t, waiting, b.NextIdle(start.Add(longIdle)))
	b.CheckOut(waiting)
	assert.Greater(t, waiting.Compress(new(pack.Compressor)), 5000)
	assert.True(t, waiting.IsCompressed())
	b.CheckIn(waiting)
	assert.Nil(t, b.NextIdle(start.Add(longIdle)))
	assert.Nil(t, b.NextToCompress(10_000, 0))
	assert.Equal(t, pcommon.TraceID{1}, b.NextToCompress(0, 0).Key.ID)
}

func TestCompressionMergesFewChunksAtATime(t *testing.T) {
	b := New(window, func(int, int) bool { return false })
	var trace *Trace
	for range 64 {
		b.Add(tenantA, part(1, rootless, 128<<10), start)
		trace = b.NextToCompress(0, 0)
		b.CheckOut(trace)
		trace.Compress(new(pack.Compressor))
		b.CheckIn(trace)
	}
	assert.Less(t, len(trace.Chunks), 16)
	for _, chunk := range trace.Chunks {
		assert.LessOrEqual(t, chunk.Size(), maxMergedBytes)
	}
}
