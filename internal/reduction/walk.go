package reduction

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
)

// visitor is told of each rebuilt trace, and of each event of an emitter's logs. Neither outlasts the call.
type visitor interface {
	trace(*trace)
	event(*facts.Span, Origin)
}

// walk rebuilds the traces of a source.
func (s *Source) walk(ctx context.Context, v visitor) error {
	r := &rebuilder{options: s.Options, visitor: v}
	var err error
	if s.ByTrace {
		err = s.readAhead(ctx, r.add)
	} else {
		err = sorted(ctx, func(ctx context.Context, add func(string)) error {
			var c codec
			return s.Read(ctx, func(record *ledger.Record) error {
				recordFields(&c, record)
				add(c.take())
				return ctx.Err()
			})
		}, func(item string) error {
			record := new(ledger.Record)
			recordFields(reading(item), record)
			return r.add(record)
		})
	}
	if err != nil {
		return err
	}
	return r.flush()
}

// readAhead lets one core read while another rebuilds.
func (s *Source) readAhead(ctx context.Context, visit func(*ledger.Record) error) error {
	const perBatch = 256
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan []*ledger.Record, 8)
	group.Go(func() error {
		defer close(batches)
		var batch []*ledger.Record
		send := func() error {
			select {
			case batches <- batch:
				batch = make([]*ledger.Record, 0, perBatch)
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		if err := s.Read(ctx, func(record *ledger.Record) error {
			if batch = append(batch, record); len(batch) == perBatch {
				return send()
			}
			return nil
		}); err != nil {
			return err
		}
		return send()
	})
	group.Go(func() error {
		for batch := range batches {
			for _, record := range batch {
				if err := visit(record); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

func recordFields(c *codec, r *ledger.Record) {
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
	records []*ledger.Record
	builder model.Builder
	current trace
}

func (r *rebuilder) add(record *ledger.Record) error {
	if len(r.records) > 0 && r.records[0].TraceID != record.TraceID {
		if err := r.flush(); err != nil {
			return err
		}
	}
	switch record.Event {
	case ledger.FactsEvent, ledger.UsageEvent, ledger.CallEvent:
		r.records = append(r.records, record)
	case ledger.LogUsageEvent, ledger.LogCallEvent, ledger.LogRequestsEvent:
		events, err := decode(nil, record)
		for i := range events {
			e := &events[i]
			origin := originOf(record)
			origin.conversation, origin.witnesses, origin.logID = e.Conversation, []uint32{e.Scope}, record.ID
			origin.setTimes(e.Start, e.End)
			if r.visitor.event(e, origin); len(e.Requests) > 0 && !record.TraceID.IsEmpty() {
				r.records = append(r.records, record)
			}
		}
		return err
	}
	return nil
}

func decode(into []facts.Span, record *ledger.Record) ([]facts.Span, error) {
	spans, err := facts.Decode(into, record.Facts)
	if err != nil {
		return nil, fmt.Errorf("record %q of trace %s: %w", record.ID, record.TraceID, err)
	}
	return spans, nil
}

func originOf(r *ledger.Record) Origin {
	return Origin{Tenant: r.Tenant, Dimensions: r.Dimensions, Service: r.Service, TraceID: r.TraceID, Time: r.Time}
}

func (r *rebuilder) flush() error {
	// Tenants may use the same trace ids. The order of the ids keeps the result from depending on that of arrival.
	slices.SortFunc(r.records, func(a, b *ledger.Record) int { return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.ID, b.ID)) })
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
		if rest = rest[size:]; t.HasGenAI || len(t.bareCalls) > 0 {
			t.inherit()
			r.visitor.trace(t)
		}
	}
	clear(r.records)
	r.records = r.records[:0]
	return nil
}
