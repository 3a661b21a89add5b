package record

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

func TestTheOrderOfAnEventsAttributesIsNotInItsID(t *testing.T) {
	idOf := func(names ...string) string {
		record, event := plog.NewLogRecord(), plog.NewLogRecord()
		for _, name := range names {
			event.Attributes().PutStr(name, name)
		}
		FillFromEvent(record, event, new(facts.Span), "")
		return read(record, "").ID
	}
	require.Equal(t, idOf("a", "b"), idOf("b", "a"))
	require.NotEqual(t, idOf("a", "b"), idOf("a", "c"))
}

func TestOnlyARecordThatAddsNothingIsCovered(t *testing.T) {
	span := pcommon.SpanID{1}
	records := []*Record{
		{ID: "covered", Event: UsageEvent, SpanID: span},
		{ID: "covered", Event: CallEvent, SpanID: span},
		{Event: FactsEvent, SpanID: span, Facts: facts.Append(nil, &facts.Span{ID: span})},
		{Event: LogUsageEvent, SpanID: span},
		{Event: UsageEvent, SpanID: pcommon.SpanID{2}},
		{Event: UsageEvent, SpanID: span, TraceID: pcommon.TraceID{2}},
		{Event: UsageEvent, SpanID: span, Dimensions: `{"team":"its own"}`},
		{Event: UsageEvent, SpanID: span, Tenant: `{"tenant":"other"}`},
		{Event: UsageEvent, SpanID: span, Service: "other"},
	}
	MarkCovered(records)
	for i, r := range records {
		require.Equal(t, r.ID == "covered", r.Covered, i)
	}
}

// FuzzRecords checks that any record can be stored. One that PostgreSQL refused would be retried for ever.
func FuzzRecords(f *testing.F) {
	for _, name := range []string{"team", RecordID, Tenant, attr.Facts, attr.UsageModel, attr.BillableInput} {
		f.Add(name, "a\x00\xff\"", 1.5)
	}
	f.Fuzz(func(t *testing.T, name, text string, number float64) {
		logs := plog.NewLogs()
		resource := logs.ResourceLogs().AppendEmpty()
		resource.Resource().Attributes().PutStr(ServiceName, text)
		log := resource.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		log.SetEventName(attr.Prefix + text)
		log.Attributes().PutStr(name, text)
		log.Attributes().PutDouble(name+".number", number)
		log.Attributes().PutStr(RecordID, "1"+text)
		records := slices.Collect(Records(logs))
		require.Len(t, records, 1)
		r := records[0]
		for _, column := range []string{r.ID, r.Event, r.Tenant, r.Service, r.Dimensions, r.Attributes} {
			require.True(t, utf8.ValidString(column), "%q", column)
			require.NotContains(t, column, "\x00")
		}
		require.True(t, json.Valid([]byte(r.Dimensions)), r.Dimensions)
		require.True(t, json.Valid([]byte(r.Attributes)), r.Attributes)
	})
}
