package ledger

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

const (
	teams = 50
	users = 2000
	days  = 90
	// requestsPerRun is about what the generator gives.
	requestsPerRun = 2.49
)

var (
	models = []string{"model-1", "model-2", "model-3", "model-4"}
	// The quarter is January to March.
	newYear = ledgertest.Day(time.January, 1)
)

// quarter is runs that are spread evenly over its days, and their truth. Those after the last are in the time that follows.
type quarter struct {
	runs, made, spans int
	// inMarch has the input tokens of each team and model, and ofRuns those of the runs.
	inMarch map[string]int64
	ofRuns  []int64
	// rejected counts the rejected calls of each day.
	rejected [2 * days]int
}

func newQuarter(requests int) *quarter {
	return &quarter{runs: int(float64(requests) / requestsPerRun), inMarch: map[string]int64{}}
}

func traceID(run int) (id pcommon.TraceID) {
	rng := rand.NewPCG(uint64(run), 1)
	binary.BigEndian.PutUint64(id[:], rng.Uint64())
	binary.BigEndian.PutUint64(id[8:], rng.Uint64())
	return id
}

// next makes a run. Any user may have it, with any model, and its ids are as long and random as a provider's.
func (q *quarter) next() agenttest.Spans {
	rng, id := rand.New(rand.NewPCG(uint64(q.made), 2)), traceID(q.made)
	start := newYear.Add(days * 24 * time.Hour / time.Duration(q.runs) * time.Duration(q.made))
	run := agenttest.Generate(uint64(q.made), agenttest.Options{Faults: q.made%10 == 0, Echoes: q.made%4 == 0, Start: start})
	user, model, own := rng.IntN(users), models[rng.IntN(len(models))], fmt.Sprintf("%016x%08x", rng.Uint64(), rng.Uint32())
	team := fmt.Sprintf("team-%02d", user%teams)
	for _, span := range run.Spans {
		span.SetTraceID(id)
		complete(span.Attributes(), model, own)
		if span.ParentSpanID().IsEmpty() {
			span.Attributes().PutStr("team", team)
			span.Attributes().PutStr("user.id", fmt.Sprintf("user-%05d", user))
			span.Attributes().PutStr("gen_ai.conversation.id", "conversation-"+own)
		}
	}
	if q.made, q.spans = q.made+1, q.spans+len(run.Spans); start.Month() == time.March {
		q.inMarch[team+" "+model] += run.Tokens.Input
		q.ofRuns = append(q.ofRuns, run.Tokens.Input)
	}
	for _, c := range run.Calls {
		if c.Outcome == "rejected" {
			q.rejected[start.YearDay()-1]++
		}
	}
	return run.Spans
}

func complete(attributes pcommon.Map, model, own string) {
	if _, present := attributes.Get(attr.Usage[usage.Input]); present {
		attributes.PutStr(attr.Provider, "openai")
		attributes.PutStr(attr.Model, model)
	}
	for _, name := range []string{attr.ToolCallID, "gen_ai.output.messages"} {
		if value, present := attributes.Get(name); present {
			value.SetStr(strings.ReplaceAll(value.Str(), "call_", "call_"+own))
		}
	}
	if agenttest.Value(attributes, attr.Operation) == "chat" {
		// No two requests of a run have the same input.
		attributes.PutStr("gen_ai.response.id", "chatcmpl-"+own+agenttest.Value(attributes, attr.Usage[usage.Input]))
	}
}

// runsPerBatch is what a busy gateway releases at once.
const runsPerBatch = 50

// records passes so many more runs through the real judge and connector.
func (q *quarter) records(rig *ledgertest.Rig, runs int) iter.Seq[[]*record.Record] {
	return func(yield func([]*record.Record) bool) {
		for ; runs > 0; runs -= runsPerBatch {
			batch := make([]agenttest.Spans, min(runs, runsPerBatch))
			for i := range batch {
				batch[i] = q.next()
			}
			if !yield(rig.Send(batch...).Take()) {
				return
			}
		}
	}
}

// load makes records on one core, and settles them on another.
func (q *quarter) load(books *ledgertest.Books) {
	rig, batches := ledgertest.NewRig(books), make(chan []*record.Record, 100)
	go func() {
		defer close(batches)
		for batch := range q.records(rig, q.runs) {
			batches <- batch
		}
	}()
	var unsettled []*record.Record
	for batch := range batches {
		if unsettled = append(unsettled, batch...); len(unsettled) >= 2000 {
			books.Append(unsettled).SettleAll()
			unsettled = nil
		}
	}
	books.Append(unsettled).SettleAll()
}
