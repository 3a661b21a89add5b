package judge_test

import (
	"encoding/hex"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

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

var runs = flag.Uint64("runs", 12, "generated runs for each property, under each contract and action")

// forEachRun checks a property of generated runs under every contract, annotating and repairing.
func forEachRun(t *testing.T, options agenttest.Options, check func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand)) {
	t.Parallel()
	for i, settings := range slices.Concat(contracts(judge.Annotate), contracts(judge.Repair)) {
		for n := range *runs {
			seed := n*32 + uint64(i)
			if !t.Run(fmt.Sprint(settings.Action, settings.Contract, seed), func(t *testing.T) {
				check(t, settings, agenttest.Generate(seed, options), rand.New(rand.NewPCG(seed, 1)))
			}) {
				return
			}
		}
	}
}

var messy = agenttest.Options{Faults: true, Echoes: true}

func TestWholeTraceMatchesItsTruth(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, _ *rand.Rand) {
		out := whole(t, settings, run.Spans)
		assert.Equal(t, run.Spans.IDs(), out.Emitted().IDs())
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Equal(t, run.Calls, out.Calls())
		errs := out.Findings("error")
		if settings.Action == judge.Repair {
			assert.Empty(t, errs)
			if settings.UsageRollup == rules.Move {
				assert.Equal(t, run.Tokens, out.PlainSum())
			}
			return
		}
		if settings.ToolAnchor == rules.Definition {
			errs = slices.DeleteFunc(errs, func(rule string) bool { return rule == "call_unanchored" })
		}
		assert.ElementsMatch(t, run.Errors, errs)
	})
}

func TestOrderAndResendingDoNotMatter(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		resent := slices.Concat(run.Spans, run.Spans.Shuffled(rng)[:rng.IntN(len(run.Spans))])
		assert.Equal(t, whole(t, settings, run.Spans).Canonical(), whole(t, settings, resent.Shuffled(rng)).Canonical())
	})
}

func TestTwiceIsOnce(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		once := whole(t, settings, run.Spans)
		assert.Equal(t, once.Canonical(), whole(t, settings, once.Shuffled(rng)).Canonical())
	})
}

// undo rebuilds a span as it was emitted from what the output keeps.
func undo(t *testing.T, span ptrace.Span) {
	attributes := span.Attributes()
	for name, value := range attributes.AsRaw() {
		switch own, isOriginal := strings.CutPrefix(name, attr.Original); {
		case name == attr.OriginalParent:
			var parent pcommon.SpanID
			_, err := hex.Decode(parent[:], []byte(value.(string)))
			require.NoError(t, err)
			span.SetParentSpanID(parent)
		case name == attr.OriginalStart:
			span.SetStartTimestamp(pcommon.Timestamp(value.(int64)))
		case name == attr.OriginalEnd:
			span.SetEndTimestamp(pcommon.Timestamp(value.(int64)))
		case isOriginal && value == "":
			attributes.Remove(own)
		case isOriginal:
			require.NoError(t, attributes.PutEmpty(own).FromRaw(value))
		}
	}
	attributes.RemoveIf(func(name string, _ pcommon.Value) bool { return strings.HasPrefix(name, attr.Prefix) })
	span.Events().RemoveIf(func(event ptrace.SpanEvent) bool { return strings.HasPrefix(event.Name(), attr.Prefix) })
	span.Links().RemoveIf(func(link ptrace.SpanLink) bool { return agenttest.Value(link.Attributes(), attr.Link) != "" })
}

func TestNothingIsOverwritten(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, _ *rand.Rand) {
		out := whole(t, settings, run.Spans).Emitted()
		for _, span := range out {
			undo(t, span.Span)
		}
		assert.Equal(t, run.Spans.Canonical(), out.Canonical())
	})
}

// inParts releases the spans in up to three parts, the first cut short at times, each with some that were sent before.
func inParts(t *testing.T, settings judge.Settings, spans agenttest.Spans, cut facts.Incomplete, rng *rand.Rand) (out agenttest.Spans) {
	c := newReleaser(t, settings)
	ends := []int{rng.IntN(len(spans)), rng.IntN(len(spans)), len(spans)}
	slices.Sort(ends)
	from := 0
	for _, end := range ends {
		part := spans[rng.IntN(from+1):end]
		if !c.history.GenAI {
			part = spans[from:end]
		}
		released := c.release(part, cut)
		if r := c.last; len(part) > 0 {
			assert.Equal(t, len(part)+r.Added, len(r.Spans)+r.Copies+r.Replaced+r.Dropped)
		}
		out, from = append(out, released...), end
	}
	return out
}

func TestLateSpansBillOnlyWhatIsLeft(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		out := inParts(t, settings, run.Spans, 0, rng)
		assert.Equal(t, run.Spans.IDs(), out.Emitted().IDs())
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Equal(t, run.Calls, out.Calls())
	})
}

// In any order, the spans that have left may hold too little to bill exactly: a
// tool that leaves before the model call it copies, say. The rest makes up for it.
func TestLateSpansInAnyOrder(t *testing.T) {
	forEachRun(t, agenttest.Options{Echoes: true}, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		out := inParts(t, settings, run.Spans.Shuffled(rng), 0, rng)
		assert.Equal(t, run.Spans.IDs(), out.Emitted().IDs())
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Equal(t, run.Calls, out.Calls())
	})
}

func TestTraceCutShortIsNotBlamed(t *testing.T) {
	forEachRun(t, agenttest.Options{Echoes: true}, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		settings.ToolAnchor = rules.Executor
		out := inParts(t, settings, run.Spans.Shuffled(rng), facts.ByMemory, rng)
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Empty(t, out.Findings("error"))
		assert.Empty(t, out.With(attr.Synthetic))
	})
}

func TestRestartWithoutHistoryBillsOnce(t *testing.T) {
	forEachRun(t, agenttest.Options{}, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		settings.ToolAnchor = rules.Executor
		at := rng.IntN(len(run.Spans))
		out := slices.Concat(
			newReleaser(t, settings).release(run.Spans[:at], facts.ByShutdown),
			newReleaser(t, settings).release(run.Spans[at:], facts.ByRestart))
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Empty(t, out.Findings("error"))
	})
}

func TestTwiceIsOnceForATraceThatLeftInParts(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		c, spans := newReleaser(t, settings), run.Spans.Shuffled(rng)
		var once agenttest.Spans
		for part := range slices.Chunk(spans, 1+rng.IntN(len(spans))) {
			once = append(once, c.release(part, []facts.Incomplete{0, 0, facts.ByMaxAge}[rng.IntN(3)])...)
		}
		assert.Equal(t, once.Canonical(), whole(t, settings, once.Shuffled(rng)).Canonical())
	})
}

// The first part leaves early, and the last in its own time.
func TestRunThatLeftEarlyBillsInFull(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		c, at := newReleaser(t, settings), rng.IntN(len(run.Spans))
		out := slices.Concat(c.release(run.Spans[:at], facts.ByMaxAge), c.release(run.Spans[at:], 0))
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Equal(t, run.Calls, out.Calls())
	})
}

func TestGatewayAfterSidecarBillsOnce(t *testing.T) {
	forEachRun(t, messy, func(t *testing.T, settings judge.Settings, run agenttest.Run, rng *rand.Rand) {
		out := whole(t, under(judge.Repair), inParts(t, settings, run.Spans, 0, rng))
		assert.Equal(t, run.Spans.IDs(), out.Emitted().IDs())
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Equal(t, run.Calls, out.Calls())
	})
}
