package reduce

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Rebuilder rebuilds traces, and reuses their memory. Each goroutine needs its own.
type Rebuilder struct {
	builder model.Builder
	current Trace
}

// Seen is what the records with one key show.
type Seen struct {
	Sightings []Sighting
	Findings  []*Finding
	// HasGenAI is false if the records only state dimensions.
	HasGenAI bool
}

// Finding is one that the processor wrote.
type Finding struct {
	Group
	SpanID               pcommon.SpanID
	Time                 pcommon.Timestamp
	Rule, Level, Message string
	Repaired             bool
}

// Tidy puts records in an order that does not depend on that of arrival, and leaves out resends.
func Tidy(records []*record.Record) []*record.Record {
	slices.SortFunc(records, func(a, b *record.Record) int { return cmp.Or(record.Compare(a, b), cmp.Compare(a.Time, b.Time)) })
	return slices.CompactFunc(records, func(a, b *record.Record) bool { return record.Compare(a, b) == 0 })
}

// See takes the tidy records of one key.
func (r *Rebuilder) See(records []*record.Record) (seen Seen) {
	// A fault of ours in one trace must not stop every answer, nor settling.
	defer func() {
		if recover() != nil {
			*r, seen = Rebuilder{}, Seen{HasGenAI: true}
			(&Trace{damaged: records[:1]}).addDamage(&seen)
		}
	}()
	for t := range r.Traces(records) {
		first := len(seen.Sightings)
		t.addRequests(&seen)
		t.addCalls(&seen)
		t.addEvents(&seen)
		t.addDamage(&seen)
		seen.Findings = append(seen.Findings, t.Findings()...)
		seen.HasGenAI = seen.HasGenAI || t.HasGenAI || len(seen.Sightings) > first
	}
	makeIDsUnique(seen.Sightings)
	return seen
}

// makeIDsUnique is for spans that have no id, or share one.
func makeIDsUnique(sightings []Sighting) {
	taken := make(map[int64]bool, len(sightings))
	for _, s := range sightings {
		o := s.Base()
		for taken[o.ID] {
			o.ID++
		}
		taken[o.ID] = true
	}
}

// Traces yields each tenant's trace, given the tidy records of one key. Each is valid until the next.
func (r *Rebuilder) Traces(records []*record.Record) iter.Seq[*Trace] {
	return func(yield func(*Trace) bool) {
		for tenant, own := range byTenant(records) {
			t := &r.current
			t.read(tenant, own)
			t.Trace = r.builder.Build(own[0].TraceID, t.spans, 0, model.Completeness{}, t.Options)
			t.inherit()
			if !yield(t) {
				return
			}
		}
	}
}

// byTenant divides records among the tenants that are known to differ. Those with no tenant go with the first.
func byTenant(records []*record.Record) iter.Seq2[record.Tenant, []*record.Record] {
	return func(yield func(record.Tenant, []*record.Record) bool) {
		if len(records) == 0 {
			return
		}
		if !slices.ContainsFunc(records, func(r *record.Record) bool { return r.Tenant != records[0].Tenant }) {
			yield(records[0].Tenant, records)
			return
		}
		var tenants []record.Tenant
		var groups [][]*record.Record
		for _, r := range slices.SortedStableFunc(slices.Values(records), func(a, b *record.Record) int { return cmp.Compare(b.Tenant, a.Tenant) }) {
			i := slices.IndexFunc(tenants, func(other record.Tenant) bool { return !other.Differs(r.Tenant) })
			if i < 0 {
				i, tenants, groups = len(tenants), append(tenants, r.Tenant), append(groups, nil)
			}
			groups[i] = append(groups[i], r)
		}
		for i, group := range groups {
			if !yield(tenants[i], Tidy(group)) {
				return
			}
		}
	}
}

// Findings returns those that the records have.
func (t *Trace) Findings() (findings []*Finding) {
	var known map[Finding]bool
	for _, r := range t.records {
		if r.Event != record.FindingEvent {
			continue
		}
		f := &Finding{
			Rule: r.Attribute(attr.FindingRule).Str, Level: r.Attribute(attr.FindingLevel).Str,
			Message: r.Attribute(attr.FindingMessage).Str, Repaired: r.Attribute(attr.FindingRepaired).Bool(),
		}
		span := r.SpanID
		if named, err := hex.DecodeString(r.Attribute(attr.FindingSpanID).Str); err == nil && len(named) == len(span) {
			span = pcommon.SpanID(named)
		}
		origin := t.recordOrigin(r)
		if n := t.FindAt(span, r.Time); n != nil && n.Loop != nil {
			origin = t.Origin(n)
		}
		f.Group, f.SpanID, f.Time = origin.Group, span, origin.Time
		// A resent span may have been judged twice.
		if same := (Finding{Rule: f.Rule, Message: f.Message, SpanID: span, Time: f.Time}); !known[same] {
			if known == nil {
				known = map[Finding]bool{}
			}
			known[same] = true
			findings = append(findings, f)
		}
	}
	return findings
}

// addDamage gives each record that cannot be read one doubt in the bill, and one in the audit.
func (t *Trace) addDamage(seen *Seen) {
	for _, r := range t.damaged {
		origin := t.recordOrigin(r)
		origin.Doubts = doubt.RecordDamaged
		origin.ID = idOf(origin.ID, "damaged "+r.ID)
		seen.Sightings = append(seen.Sightings, &Request{Origin: origin, OnlyDoubt: true})
		origin.ID = idOf(origin.ID, "call")
		seen.Sightings = append(seen.Sightings, &Call{Origin: origin, OnlyDoubt: true})
	}
}

// idOf derives an id from another.
func idOf(from int64, text string) int64 {
	var room [96]byte
	return int64(xxhash.Sum64(append(binary.LittleEndian.AppendUint64(room[:0], uint64(from)), text...)) >> 1)
}
