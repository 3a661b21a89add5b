package reduce

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// visitor is told of each rebuilt trace, and of each event of an emitter's logs. Neither outlasts the call.
type visitor interface {
	trace(*trace)
	event(*facts.Span, Origin)
}

// maxRebuilders is as many as one reader can keep busy.
const maxRebuilders = 3

// walk rebuilds the traces of a source on several goroutines, each with a visitor of its own.
func (s *Source) walk(ctx context.Context, newVisitor func() visitor) error {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan []*record.Record, 8)
	for range min(runtime.GOMAXPROCS(0), maxRebuilders) {
		r := &rebuilder{options: s.Options, visitor: newVisitor()}
		group.Go(func() error {
			for batch := range batches {
				if err := r.rebuild(batch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(batches)
		return s.readBatches(ctx, func(batch []*record.Record) error {
			select {
			case batches <- batch:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
	return group.Wait()
}

// readBatches divides the records, but no trace.
func (s *Source) readBatches(ctx context.Context, send func([]*record.Record) error) error {
	const perBatch = 256
	// Log events with no trace id stand alone, and may be most of the ledger.
	var traces, events []*record.Record
	err := s.readByTrace(ctx, func(row *record.Record) (err error) {
		batch, standsAlone := &traces, row.TraceID.IsEmpty() && isLogEvent(row)
		if standsAlone {
			batch = &events
		}
		if size := len(*batch); size >= perBatch && (standsAlone || (*batch)[size-1].TraceID != row.TraceID) {
			err, *batch = send(*batch), make([]*record.Record, 0, 2*perBatch)
		}
		*batch = append(*batch, row)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(send(traces), send(events))
}

func isLogEvent(r *record.Record) bool {
	return r.Event == record.LogUsageEvent || r.Event == record.LogCallEvent || r.Event == record.LogRequestsEvent
}

func (s *Source) readByTrace(ctx context.Context, visit func(*record.Record) error) error {
	if s.ByTrace {
		return s.Read(ctx, visit)
	}
	return sorted(ctx, func(ctx context.Context, add func(string)) error {
		var c codec
		return s.Read(ctx, func(row *record.Record) error {
			recordFields(&c, row)
			add(c.take())
			return ctx.Err()
		})
	}, func(item string) error {
		row := new(record.Record)
		recordFields(reading(item), row)
		return visit(row)
	})
}

func recordFields(c *codec, r *record.Record) {
	c.bytes(r.TraceID[:])
	c.bytes(r.SpanID[:])
	number(c, &r.Time)
	encoded := string(r.Facts)
	if c.texts(&r.ID, &r.Event, &r.Tenant, &r.Service, &r.Dimensions, &r.Attributes, &encoded); c.reading {
		r.Facts = []byte(encoded)
	}
}

// rebuilder gathers the records of one trace id at a time.
type rebuilder struct {
	options model.Options
	visitor visitor
	records []*record.Record
	builder model.Builder
	current trace
}

func (r *rebuilder) rebuild(batch []*record.Record) error {
	for _, row := range batch {
		if err := r.add(row); err != nil {
			return err
		}
	}
	return r.flush()
}

func (r *rebuilder) add(row *record.Record) error {
	if len(r.records) > 0 && r.records[0].TraceID != row.TraceID {
		if err := r.flush(); err != nil {
			return err
		}
	}
	switch row.Event {
	case record.FactsEvent, record.UsageEvent, record.CallEvent:
		r.records = append(r.records, row)
	case record.LogUsageEvent, record.LogCallEvent, record.LogRequestsEvent:
		events, err := decode(nil, row)
		for i := range events {
			e := &events[i]
			origin := originOf(row)
			origin.conversation, origin.witnesses, origin.logID = e.Conversation, []uint32{e.Scope}, row.ID
			origin.setTimes(e.Start, e.End)
			if r.visitor.event(e, origin); len(e.Requests) > 0 && !row.TraceID.IsEmpty() {
				r.records = append(r.records, row)
			}
		}
		return err
	}
	return nil
}

func decode(into []facts.Span, row *record.Record) ([]facts.Span, error) {
	spans, err := facts.Decode(into, row.Facts)
	if err != nil {
		return nil, fmt.Errorf("record %q of trace %s: %w", row.ID, row.TraceID, err)
	}
	return spans, nil
}

func originOf(r *record.Record) Origin {
	return Origin{Tenant: r.Tenant, Dimensions: r.Dimensions, Service: r.Service, TraceID: r.TraceID, Time: r.Time}
}

func (r *rebuilder) flush() error {
	// Tenants may use the same trace ids. The order of the ids keeps the result from depending on that of arrival.
	slices.SortFunc(r.records, func(a, b *record.Record) int { return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.ID, b.ID)) })
	for rest := r.records; len(rest) > 0; {
		size := 1
		for size < len(rest) && rest[size].Tenant == rest[0].Tenant {
			size++
		}
		t := &r.current
		if err := t.read(rest[:size]); err != nil {
			return err
		}
		t.Trace = r.builder.Build(rest[0].TraceID, t.spans, 0, model.Completeness{}, r.options)
		if rest = rest[size:]; t.HasGenAI || len(t.Unread) > 0 || len(t.bareCalls) > 0 {
			t.inherit()
			r.visitor.trace(t)
		}
	}
	clear(r.records)
	r.records = r.records[:0]
	return nil
}
