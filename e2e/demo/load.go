package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

var teams = []string{"payments", "support", "travel"}

// load plays the recordings again, some on each day from the start of a month until now.
// Each run is a team's, which is on its root spans only, as an application would have it.
func load(from time.Time) (spans agenttest.Spans, err error) {
	listed, err := agenttest.Recordings(harness.Path(recordings))
	if err != nil {
		return nil, err
	}
	var recorded []agenttest.Spans
	for _, recording := range listed {
		run, err := agenttest.Read(recording.Path)
		if err != nil {
			return nil, err
		}
		recorded = append(recorded, run)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for at := from; time.Since(at) > time.Minute; at = at.Add(time.Duration(1+random.IntN(240)) * time.Minute) {
		// The first team is the busiest.
		team := teams[min(random.IntN(len(teams)), random.IntN(len(teams)+1))]
		spans = append(spans, replay(recorded[random.IntN(len(recorded))], at, team, random.Uint64())...)
	}
	return spans, nil
}

// replay returns a run at another time, with the size of a real one, and with ids of its own.
// The mock model numbered its responses and calls afresh in each recording.
func replay(recorded agenttest.Spans, at time.Time, team string, salt uint64) agenttest.Spans {
	run := recorded.Clone()
	shift := pcommon.NewTimestampFromTime(at) - run[0].StartTimestamp()
	ids := strings.NewReplacer("chatcmpl-", fmt.Sprintf("chatcmpl-%x", salt), `"call_`, fmt.Sprintf(`"call_%x`, salt))
	for _, span := range run {
		id := span.TraceID()
		binary.BigEndian.PutUint64(id[:], salt)
		span.SetTraceID(id)
		span.SetStartTimestamp(span.StartTimestamp() + shift)
		span.SetEndTimestamp(span.EndTimestamp() + shift)
		for key, value := range span.Attributes().All() {
			if value.Type() == pcommon.ValueTypeInt && strings.HasPrefix(key, "gen_ai.usage.") {
				value.SetInt(value.Int() * int64(50+salt%200))
			}
			if value.Type() == pcommon.ValueTypeStr {
				value.SetStr(ids.Replace(`"` + value.Str())[1:])
			}
		}
		if span.ParentSpanID().IsEmpty() {
			span.Attributes().PutStr("team", team)
		}
	}
	return run
}
