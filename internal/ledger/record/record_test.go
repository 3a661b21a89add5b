package record

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

func TestAnEventsIDDependsOnTheEventAlone(t *testing.T) {
	idOf := func(resolver Resolver, names ...string) string {
		logs := plog.NewLogs()
		event := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		event.SetEventName("claude_code.api_request")
		event.SetTimestamp(1)
		for _, name := range names {
			event.Attributes().PutInt(name, 7)
		}
		w := NewWriter("", resolver, nil, client.Metadata{})
		w.AddEvents(logs)
		records, _ := Read(w.Logs)
		return records[0].ID
	}
	require.Equal(t, idOf(nil, "input_tokens", "a"), idOf(Resolver{{Name: "a"}}, "a", "input_tokens"))
	require.NotEqual(t, idOf(nil, "input_tokens", "a"), idOf(nil, "input_tokens", "b"))
}

func TestOnlyARecordThatAddsNothingIsLeftOut(t *testing.T) {
	span := pcommon.SpanID{1}
	known := whatFactsTell([]*Record{{Event: FactsEvent, Dimensions: None, Facts: facts.Append(nil, &facts.Span{ID: span})}})
	require.True(t, known.tells(&Record{SpanID: span, Dimensions: None}))
	for _, r := range []*Record{
		{SpanID: pcommon.SpanID{2}, Dimensions: None},
		{SpanID: span, Dimensions: None, TraceID: pcommon.TraceID{2}},
		{SpanID: span, Dimensions: `{"team":"its own"}`},
		{SpanID: span, Dimensions: None, Tenant: `{"tenant":"#"}`},
		{SpanID: span, Dimensions: None, Service: "other"},
	} {
		require.False(t, known.tells(r), "%+v", r)
	}
}

func TestATenantOfSchema1IsTheSameTenant(t *testing.T) {
	tenant := TenantOf([]string{"X-Key"}, client.NewMetadata(map[string][]string{"x-key": {"hunter2"}}))
	require.NotContains(t, tenant, "hunter2")
	require.Equal(t, tenant, ParseTenant(`{"X-Key":"hunter2"}`))
	require.Equal(t, tenant, ParseTenant(string(tenant)))
	require.True(t, tenant.Differs(TenantOf([]string{"X-Key"}, client.Metadata{})))
}

func FuzzBatch(f *testing.F) {
	whole := Encode([]*Record{{ID: "1", Event: FactsEvent, Time: 7, TraceID: [16]byte{1}, Service: "s", Dimensions: None, Facts: []byte{9}}})
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Fuzz(func(t *testing.T, encoded []byte) {
		records := Decode(encoded)
		require.Equal(t, len(encoded) > 0, len(records) > 0, "what cannot be read leaves a record")
		require.Equal(t, Encode(records), Encode(Decode(Encode(records))))
	})
}

// FuzzRecords checks that any record can be stored. One that PostgreSQL refused would be retried for ever.
func FuzzRecords(f *testing.F) {
	for _, name := range []string{"team", IDAttribute, TenantAttribute, attr.Facts, attr.UsageModel, attr.BillableInput} {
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
		log.Attributes().PutStr(IDAttribute, "1"+text)
		records, _ := Read(logs)
		require.Len(t, records, 1)
		r := records[0]
		for _, column := range []string{r.ID, r.Event, string(r.Tenant), r.Service, string(r.Dimensions), r.Attributes} {
			require.True(t, utf8.ValidString(column), "%q", column)
			require.NotContains(t, column, "\x00")
		}
		require.True(t, json.Valid([]byte(r.Dimensions)), r.Dimensions)
		require.True(t, json.Valid([]byte(r.Attributes)), r.Attributes)
	})
}
