package main

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// readRecords visits the ledger records that files hold, and those that their spans and log events would make.
func readRecords(ctx context.Context, in *input, dimensions []agentledgerconnector.Dimension, visit func(*record.Record) error) error {
	var failure error
	store, _ := consumer.NewLogs(func(_ context.Context, logs plog.Logs) error { // It fails only on nil.
		records := slices.Collect(record.Records(logs))
		record.MarkCovered(records)
		for _, row := range records {
			if row.IsNeeded() {
				failure = cmp.Or(failure, visit(row))
			}
		}
		return failure
	})
	factory := agentledgerconnector.NewFactory()
	config := factory.CreateDefaultConfig().(*agentledgerconnector.Config)
	config.Dimensions = dimensions
	settings := connector.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: component.TelemetrySettings{Logger: zap.NewNop()}}
	events, err := factory.CreateLogsToLogs(ctx, settings, config, store)
	if err != nil {
		return err
	}
	in.logs = func(logs plog.Logs) error { return cmp.Or(store.ConsumeLogs(ctx, logs), events.ConsumeLogs(ctx, logs)) }

	spans := spanRecorder{judge: judge.New(in.policy), dimensions: dimensions}
	for _, d := range dimensions {
		spans.keys = append(spans.keys, d.Name)
	}
	err = in.read(func(td ptrace.Traces) {
		in.policy.RemoveUntrusted(td)
		for span := range pack.All(td) {
			failure = cmp.Or(failure, visit(spans.record(span)))
		}
	})
	return cmp.Or(failure, err)
}

// spanRecorder gives each span a record of its own. Every dimension is inherited.
type spanRecorder struct {
	judge      *judge.Judge
	dimensions []agentledgerconnector.Dimension
	keys       []string
}

func (s *spanRecorder) record(span pack.Span) *record.Record {
	var read facts.Span
	s.judge.Read(span, &read)
	read = read.AsEmitted()
	if read.Inherited = judge.Inheritable(span.Attributes(), s.keys); read.Role == facts.Model || read.Role == facts.UsageOnly {
		read.Results = dialect.Results(span.Span)
	}
	resource, values := span.Origin.Resource.Resource(), map[string]string{}
	for _, d := range s.dimensions {
		if value, present := span.Attributes().Get(attr.Inherited + d.Name); present {
			values[d.Name] = attr.Label(value.AsString())
		} else if value, present := resource.Attributes().Get(d.Name); present {
			values[d.Name] = attr.Label(value.AsString())
		} else if d.Default != "" {
			values[d.Name] = d.Default
		}
	}
	row := &record.Record{Event: record.FactsEvent, TraceID: span.TraceID(), Service: record.Service(resource), Dimensions: record.Object(values)}
	// What a repair added was never emitted.
	if !read.Is(facts.Synthetic) {
		row.Facts = facts.Append(nil, &read)
	}
	return row
}
