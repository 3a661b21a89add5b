package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// month is copies of the samples, each with ids of its own, spread evenly over November.
// A run with a later number than the last is in the time that follows.
type month struct {
	samples       []sample
	runs, records int
}

func newMonth(samples []sample, records int) *month {
	m := &month{samples: samples}
	for ; m.records < records; m.runs++ {
		m.records += m.sample(m.runs).records.LogRecordCount()
	}
	return m
}

func (m *month) sample(run int) *sample { return &m.samples[run%len(m.samples)] }

func (m *month) start(run int) time.Time {
	return time.Date(2026, time.November, 1, 0, 0, 0, 0, time.UTC).Add(30 * 24 * time.Hour / time.Duration(m.runs) * time.Duration(run))
}

// laneBits divides the trace ids into 32 ranges. Each run of the month takes the next id of a random one, which
// loads several times as fast as random ids do, and still leaves the rows out of order. Later runs have random ids.
const laneBits = 5

func (m *month) traceID(run int) (id pcommon.TraceID) {
	rng := rand.NewPCG(uint64(run), 1)
	high := rng.Uint64()
	if run < m.runs {
		high = high<<(64-laneBits) | math.MaxUint64>>laneBits/uint64(m.runs)*uint64(run)
	}
	binary.BigEndian.PutUint64(id[:], high)
	binary.BigEndian.PutUint64(id[8:], rng.Uint64())
	return id
}

// batch returns the records of so many runs.
func (m *month) batch(first, count int) plog.Logs {
	logs := plog.NewLogs()
	for run := first; run < first+count; run++ {
		resource := logs.ResourceLogs().AppendEmpty()
		m.sample(run).records.ResourceLogs().At(0).CopyTo(resource)
		rng := rand.NewPCG(uint64(run), 2)
		id, later, own := m.traceID(run), pcommon.Timestamp(m.start(run).Sub(agenttest.Epoch)), randomHex(rng)
		for _, row := range resource.ScopeLogs().At(0).LogRecords().All() {
			row.SetTraceID(id)
			row.SetTimestamp(row.Timestamp() + later)
			for name, value := range row.Attributes().All() {
				switch name {
				case record.RecordID:
					value.SetStr(randomHex(rng) + randomHex(rng))
				case attr.CallID, attr.UsageResponseID:
					value.SetStr(strings.Replace(value.Str(), placeholder, own, 1))
				case attr.Facts:
					value.SetStr(copyFacts(value.Str(), later, own))
				}
			}
		}
	}
	return logs
}

func randomHex(rng *rand.PCG) string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, rng.Uint64()))
}

// copyFacts takes only what the processor has just written. Were that damaged, the bill would not be exact.
func copyFacts(text string, later pcommon.Timestamp, own string) string {
	encoded, _ := base64.StdEncoding.DecodeString(text)
	spans, _ := facts.Decode(nil, bytes.ReplaceAll(encoded, []byte(placeholder), []byte(own)))
	var encoder facts.Encoder
	for i := range spans {
		s := &spans[i]
		s.Start, s.End = s.Start+later, s.End+later
		if s.Arrived = s.Shape; s.Conversation != 0 {
			s.Conversation = facts.Digest(own)
		}
		encoder.Add(s)
	}
	return base64.StdEncoding.EncodeToString(encoder.Take())
}
