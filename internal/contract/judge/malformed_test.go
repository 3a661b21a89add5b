package judge_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// mangle damages a span in a way that the byte chooses.
func mangle(span, other ptrace.Span, how byte) {
	attributes := span.Attributes()
	keys := slices.Sorted(maps.Keys(attributes.AsRaw()))
	key := attr.Operation
	if len(keys) > 0 {
		key = keys[int(how/16)%len(keys)]
	}
	switch how % 16 {
	case 0:
		span.SetParentSpanID(other.SpanID())
	case 1:
		span.SetSpanID(other.SpanID())
	case 2:
		span.SetSpanID(pcommon.SpanID{})
	case 3:
		span.SetEndTimestamp(0)
	case 4:
		span.SetStartTimestamp(math.MaxUint64)
	case 5:
		attributes.PutEmptyMap(key).PutInt("nested", 1)
	case 6:
		attributes.PutDouble(key, math.Inf(1))
	case 7:
		attributes.PutInt(key, math.MinInt64)
	case 8:
		text := agenttest.Value(attributes, key)
		attributes.PutStr(key, text[:len(text)*int(how/16)/16])
	case 9:
		attributes.Remove(key)
	case 10:
		attributes.PutBool(attr.Synthetic, true)
	case 11:
		attributes.PutStr(attr.OriginalParent, other.SpanID().String())
	case 12:
		attributes.PutStr(attr.Operation, []string{"chat", "execute_tool", "invoke_agent", "agent_step"}[how/16%4])
	case 13:
		link := span.Links().AppendEmpty()
		link.SetTraceID(span.TraceID())
		link.SetSpanID(other.SpanID())
	case 14:
		span.SetStartTimestamp(other.StartTimestamp())
		span.SetEndTimestamp(other.EndTimestamp())
	default:
		attributes.PutStr(attr.Original+key, agenttest.Value(other.Attributes(), key))
	}
}

func FuzzMalformedSpansAreNeverLost(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(400) {
		damage := make([]byte, 3*rng.IntN(20))
		for i := range damage {
			damage[i] = byte(rng.Uint32())
		}
		f.Add(seed, damage)
	}
	all := contracts(judge.Repair)
	f.Fuzz(func(t *testing.T, seed uint64, damage []byte) {
		spans := agenttest.Generate(seed, messy).Spans
		for ; len(damage) >= 3; damage = damage[3:] {
			mangle(spans[int(damage[0])%len(spans)].Span, spans[int(damage[1])%len(spans)].Span, damage[2])
		}
		// Each span gets a name of its own, so none is a copy of another.
		for i, span := range spans {
			span.SetName(strconv.Itoa(i))
		}
		c, cut := newReleaser(t, all[seed%16]), int(seed/16%uint64(len(spans)))
		out := c.release(spans[:cut], 0)
		out = append(out, c.release(spans[cut:], 0)...)
		names := func(spans agenttest.Spans) (kept []string) {
			for _, span := range spans.Emitted() {
				kept = append(kept, span.Name())
			}
			return kept
		}
		assert.ElementsMatch(t, names(spans), names(out))
		assert.ElementsMatch(t, names(spans), names(whole(t, all[seed%16], out)))
	})
}

// shapes are the ways in which a trace can be large.
var shapes = map[string]func(b *agenttest.Builder, agent ptrace.Span, spans int){
	"deep agents": func(b *agenttest.Builder, parent ptrace.Span, spans int) {
		for i := range spans {
			parent = b.Add(parent, "agent", i, 1000+200*i, agenttest.Agent("a").With(agenttest.Usage(5, 1)))
		}
	},
	"deep models": func(b *agenttest.Builder, parent ptrace.Span, spans int) {
		for i := range spans {
			parent = b.Add(parent, "chat", i, 2*spans-i, agenttest.Chat(5, 1, search))
		}
	},
	"deep tools": func(b *agenttest.Builder, parent ptrace.Span, spans int) {
		for i := range spans {
			parent = b.Add(parent, "tool", i, 2*spans-i, agenttest.Tool(search.Name, search.ID))
		}
	},
	"long loop": func(b *agenttest.Builder, agent ptrace.Span, spans int) {
		for i := range spans / 2 {
			b.Add(agent, "chat", 400*i, 400*i+200, agenttest.Chat(5, 1, search))
			b.Add(agent, "tool", 400*i+210, 400*i+300, agenttest.Tool(search.Name, ""))
		}
	},
	"retries": func(b *agenttest.Builder, agent ptrace.Span, spans int) {
		b.Add(agent, "chat", 0, 1, agenttest.Chat(5, 1, search))
		for i := range spans {
			agenttest.Fail(b.Add(agent, "tool", 2+i, 2+i, agenttest.Tool(search.Name, search.ID)))
		}
	},
	"equal calls": func(b *agenttest.Builder, agent ptrace.Span, spans int) {
		for i := range spans {
			b.Scope = strconv.Itoa(i % 2)
			b.Add(agent, "chat", i, i+500, agenttest.Chat(5, 1, search))
		}
	},
	"orphans": func(b *agenttest.Builder, _ ptrace.Span, spans int) {
		for i := range spans {
			b.Add(agenttest.Root, "agent", i, 2*spans, agenttest.Agent("a").With(agenttest.Usage(5, 1))).SetParentSpanID(pcommon.SpanID{1})
		}
	},
}

func large(shape string, spans int) agenttest.Spans {
	b := agenttest.NewBuilder(1)
	shapes[shape](b, b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner").With(agenttest.Usage(5, 1))), spans)
	return b.Spans
}

func TestChainOf100000Spans(t *testing.T) {
	t.Parallel()
	spans := large("deep agents", 100_000)
	out := whole(t, under(judge.Repair), spans)
	assert.Len(t, out.Emitted(), len(spans))
	assert.Equal(t, agenttest.Tokens{Input: 5, Output: 1}, out.Bill())
}

func TestEveryShapeKeepsItsSpans(t *testing.T) {
	for shape := range shapes {
		spans := large(shape, 500)
		for _, settings := range contracts(judge.Repair) {
			assert.Equal(t, spans.IDs(), whole(t, settings, spans).Emitted().IDs(), shape)
		}
	}
}

func BenchmarkLargeTrace(b *testing.B) {
	for _, shape := range slices.Sorted(maps.Keys(shapes)) {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape, "/", size), func(b *testing.B) {
				spans, c := large(shape, size), newReleaser(b, under(judge.Repair))
				for b.Loop() {
					b.StopTimer()
					copies := spans.Clone()
					b.StartTimer()
					c.judgeAll(copies, 0)
				}
			})
		}
	}
}
