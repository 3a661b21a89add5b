package record

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// MarkCovered sets Covered on the records, which must then be kept all or none.
func MarkCovered(records []*Record) {
	type place struct {
		trace pcommon.TraceID
		span  pcommon.SpanID
	}
	carriers := make(map[place]*Record, len(records))
	var spans []facts.Span
	for _, r := range records {
		if r.Event != FactsEvent {
			continue
		}
		spans, _ = facts.Decode(spans[:0], r.Facts) // Damaged facts cover nothing, and the reduction reports them.
		for i := range spans {
			if !spans[i].Is(facts.Continues) {
				carriers[place{r.TraceID, spans[i].ID}] = r
			}
		}
	}
	for _, r := range records {
		c := carriers[place{r.TraceID, r.SpanID}]
		r.Covered = (r.Event == UsageEvent || r.Event == CallEvent) && c != nil && c.Tenant == r.Tenant && c.Service == r.Service && c.Dimensions == r.Dimensions
	}
}
