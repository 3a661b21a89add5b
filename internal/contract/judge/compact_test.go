package judge_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// twins release the same parts, one as the processor does and one always beside the whole history.
type twins struct {
	t                *testing.T
	compacted, whole *releaser
	// parts counts the releases, and spared those that did not read the compacted spans.
	parts, spared int
}

func newTwins(t *testing.T, settings judge.Settings) *twins {
	return &twins{t: t, compacted: newReleaser(t, settings), whole: newReleaser(t, settings)}
}

func (w *twins) release(spans agenttest.Spans, cut facts.Incomplete) agenttest.Spans {
	if len(spans) == 0 {
		return nil
	}
	w.whole.history = w.whole.history.Joined()
	before := w.compacted.history.Blocks
	require.Equal(w.t, w.whole.awaits(spans), w.compacted.awaits(spans), "part %d", w.parts)
	want, got := w.whole.release(spans, cut), w.compacted.release(spans, cut)
	require.Equal(w.t, want.Canonical(), got.Canonical(), "part %d", w.parts)
	require.Equal(w.t, w.whole.last.Verdict, w.compacted.last.Verdict, "part %d", w.parts)
	w.parts++
	if after := w.compacted.history.Blocks; before != nil && after != nil && (after == before || after.Earlier == before) {
		w.spared++
	}
	return got
}

func (c *releaser) awaits(spans agenttest.Spans) bool {
	read, summary := c.judge.ReadAll(spans)
	trace := c.judge.Open(judge.Input{ID: spans[0].TraceID(), Facts: read, GenAI: summary.GenAI, History: c.history})
	return trace.HasGenAI() && trace.Awaits()
}

// session strings runs together into one long trace.
type session struct {
	*agenttest.Builder
	// parent takes the runs' roots. With flat, the runs' own top spans are left out, and it takes their children.
	parent ptrace.Span
	flat   bool
	now    pcommon.Timestamp
	runs   uint64
}

// append moves a run to the session's end, with span ids of its own. So are its other ids, if rename is set.
func (s *session) append(run agenttest.Spans, gap time.Duration, rename bool) (added agenttest.Spans) {
	s.runs++
	own := func(id pcommon.SpanID) pcommon.SpanID {
		binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(id[:])+s.runs<<20)
		return id
	}
	first, tops := run[0].StartTimestamp(), map[pcommon.SpanID]bool{{}: true}
	for _, span := range run {
		if first = min(first, span.StartTimestamp()); s.flat && span.ParentSpanID().IsEmpty() {
			tops[span.SpanID()] = true
		}
	}
	shift := max(s.now, s.At(0)) + pcommon.Timestamp(gap) - first
	renamer := strings.NewReplacer(`"call_`, fmt.Sprintf(`"call_%d_`, s.runs), `"tool0`, fmt.Sprintf(`"tool%d_`, s.runs))
	for _, span := range run.Clone() {
		if tops[span.SpanID()] {
			continue
		}
		parent := own(span.ParentSpanID())
		if tops[span.ParentSpanID()] {
			parent = s.parent.SpanID()
		}
		span.SetTraceID(s.ID)
		span.SetSpanID(own(span.SpanID()))
		span.SetParentSpanID(parent)
		span.SetStartTimestamp(span.StartTimestamp() + shift)
		if span.EndTimestamp() != 0 {
			span.SetEndTimestamp(span.EndTimestamp() + shift)
		}
		for _, link := range span.Links().All() {
			link.SetTraceID(s.ID)
			link.SetSpanID(own(link.SpanID()))
		}
		for _, value := range span.Attributes().All() {
			if rename && value.Type() == pcommon.ValueTypeStr {
				value.SetStr(renamer.Replace(`"` + value.Str())[1:])
			}
		}
		s.now, added = max(s.now, span.StartTimestamp(), span.EndTimestamp()), append(added, span)
	}
	return added
}

// play releases so many runs in small parts, some of which come out of turn, twice, or early.
// The session's own span is none, or an agent or a request that comes first or last.
func (w *twins) play(rng *rand.Rand, count int, next func() (run agenttest.Spans, rename bool)) {
	s := &session{Builder: agenttest.NewBuilder(1), parent: agenttest.Root, flat: rng.IntN(2) == 0}
	if kind := rng.IntN(4); kind > 0 {
		attributes := []agenttest.Attributes{nil, agenttest.Agent("session"), agenttest.Agent("session").With(agenttest.Usage(5000, 50))}[kind-1]
		if s.parent = s.Add(agenttest.Root, "session", 0, []int{1e9, 1e9, 5}[rng.IntN(3)], attributes); kind < 3 && rng.IntN(2) == 0 {
			w.release(s.Spans, 0)
		}
	}
	var sent, withheld agenttest.Spans
	for range count {
		run, rename := next()
		spans := s.append(run, time.Duration(rng.IntN(3))*80*time.Millisecond, rename)
		if i := rng.IntN(8 * max(1, len(spans))); i < len(spans) {
			withheld = append(withheld, spans[i])
			spans = slices.Delete(spans, i, i+1)
		}
		for part := range slices.Chunk(spans, 1+rng.IntN(12)) {
			var cut facts.Incomplete
			switch sent = append(sent, part...); rng.IntN(40) {
			case 0:
				cut = facts.ByMaxAge
			case 1:
				w.release(sent[rng.IntN(len(sent)):][:1], 0)
			case 2:
				w.release(withheld, 0)
				withheld = nil
			}
			w.release(part, cut)
		}
	}
	w.release(slices.Concat(withheld, s.Spans), 0)
}

func TestLateTurnsAreJudgedAsBesideTheWholeHistory(t *testing.T) {
	t.Parallel()
	recordings, err := agenttest.Recordings("../../../testdata")
	require.NoError(t, err)
	all := slices.Concat(contracts(judge.Annotate), contracts(judge.Repair), contracts(judge.Drop)[:4])
	parts, spared := 0, 0
	for seed := range *runs {
		rng := rand.New(rand.NewPCG(seed, 3))
		w := newTwins(t, all[rng.IntN(len(all))])
		options := agenttest.Options{Faults: seed%3 > 0, Echoes: seed%2 > 0}
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			w.t = t
			w.play(rng, 30, func() (agenttest.Spans, bool) {
				if seed%4 < 3 || rng.IntN(2) == 0 {
					return agenttest.Generate(rng.Uint64(), options).Spans, rng.IntN(10) > 0
				}
				recorded, err := agenttest.Read(recordings[rng.IntN(len(recordings))].Path)
				require.NoError(t, err)
				return recorded.ByEnd(), true
			})
		})
		parts, spared = parts+w.parts, spared+w.spared
	}
	t.Logf("%d of %d parts were judged without the compacted spans", spared, parts)
	assert.Greater(t, spared, parts/8)
}

func TestLongRunKeepsFewSpansRecentAndForgetsNone(t *testing.T) {
	for name, agentFirst := range map[string]bool{"agent first": true, "agent last": false} {
		t.Run(name, func(t *testing.T) {
			const turns = 250
			w, b := newTwins(t, under(judge.Repair)), agenttest.NewBuilder(1)
			agent := b.Add(agenttest.Root, "agent", 0, 1e9, agenttest.Agent("coder"))
			if agentFirst {
				w.release(b.Spans, 0)
			} else {
				require.NoError(t, agent.Attributes().FromRaw(agenttest.Agent("coder").With(agenttest.Usage(100*turns, 10*turns))))
			}
			var out agenttest.Spans
			for turn := range turns {
				request := agenttest.Request{Name: "search", ID: fmt.Sprint("call_", turn)}
				b.Add(agent, "chat", 1000*turn, 1000*turn+500, agenttest.Chat(100, 10, request))
				b.Add(agent, "tool", 1000*turn+500, 1000*turn+900, agenttest.Tool(request.Name, request.ID))
				out = append(out, w.release(b.Spans[len(b.Spans)-2:], 0)...)
			}
			assert.Less(t, len(w.compacted.history.Facts), w.compacted.history.Len()/6)
			assert.Greater(t, w.spared, turns/3)
			assert.Empty(t, w.release(b.Spans[1:3], 0), "a resend")
			out = append(out, w.release(b.Spans[:1], 0)...)
			assert.Equal(t, agenttest.Tokens{Input: 100 * turns, Output: 10 * turns}, out.Bill())
			assert.Empty(t, out.With(attr.CallSupersedes))
		})
	}
}

func TestAHabitThatACompactedTurnProvedStillCounts(t *testing.T) {
	const turns = 250
	w, b := newTwins(t, under(judge.Annotate)), agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 1e9, agenttest.Agent("coder"))
	w.release(b.Spans, 0)
	cachedAt := map[int]int{0: 5000, turns: 50}
	for turn := range turns + 1 {
		attributes := agenttest.Chat(100+int64(turn), 10).With(agenttest.Attributes{"gen_ai.usage.cache_read.input_tokens": cachedAt[turn]})
		b.Add(agent, "chat", 1000*turn, 1000*turn+500, attributes)
		w.release(b.Spans[len(b.Spans)-1:], 0)
	}
	require.Positive(t, w.spared)
	assert.Contains(t, w.compacted.last.Findings, rules.UsageUncertain)
}

func TestALateToolMayTakeACompactedRequestThatOnlyANameAnswered(t *testing.T) {
	const turns = 100
	w, b := newTwins(t, under(judge.Repair)), agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 1e9, agenttest.Agent("coder"))
	b.Add(agent, "chat", 0, 100, agenttest.Chat(100, 10, agenttest.Request{Name: "weather", ID: "asked"}))
	b.Add(agent, "tool", 100, 200, agenttest.Tool("weather", "invented"))
	w.release(b.Spans, 0)
	for turn := 1; turn <= turns; turn++ {
		request := agenttest.Request{Name: "search", ID: fmt.Sprint("call_", turn)}
		b.Add(agent, "chat", 1000*turn, 1000*turn+500, agenttest.Chat(100, 10, request))
		b.Add(agent, "tool", 1000*turn+500, 1000*turn+900, agenttest.Tool(request.Name, request.ID))
		w.release(b.Spans[len(b.Spans)-2:], 0)
	}
	require.Positive(t, w.spared)
	b.Add(agent, "tool", 1000*turns+950, 1000*turns+990, agenttest.Tool("weather", "").With(agenttest.Attributes{"gen_ai.tool.call.arguments": `{"city":"Oslo"}`}))
	w.release(b.Spans[len(b.Spans)-1:], 0)
}
