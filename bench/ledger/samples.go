package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/agentcontractprocessor/agentcontractprocessor"
	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// sample is a generated run, and the records that the processor and the connector made of it.
type sample struct {
	records plog.Logs
	team    string
	tokens  agenttest.Tokens
	calls   []agenttest.Call
}

// placeholder is in a sample's response ids and call ids. Each copy has a value of its own there.
const placeholder = "XXXXXXXXXXXXXXXX"

func newSamples(ctx context.Context, count int) ([]sample, error) {
	sink, connectors := new(consumertest.LogsSink), agentledgerconnector.NewFactory()
	dimensions := connectors.CreateDefaultConfig().(*agentledgerconnector.Config)
	dimensions.Dimensions = []agentledgerconnector.Dimension{{Name: "team"}, {Name: "user.id"}}
	connector, err := connectors.CreateTracesToLogs(ctx, connectortest.NewNopSettings(connectors.Type()), dimensions, sink)
	if err != nil {
		return nil, err
	}
	processors := agentcontractprocessor.NewFactory()
	config := processors.CreateDefaultConfig()
	if err = confmap.NewFromStringMap(map[string]any{"inherit": []any{"team", "user.id"}}).Unmarshal(config); err != nil {
		return nil, err
	}
	processor, err := processors.CreateTraces(ctx, processortest.NewNopSettings(processors.Type()), config, connector)
	if err != nil {
		return nil, err
	}
	err = processor.Start(ctx, componenttest.NewNopHost())
	samples, byTrace := make([]sample, count), map[pcommon.TraceID]plog.Logs{}
	for i := 0; i < count && err == nil; i++ {
		run := agenttest.Generate(uint64(i), agenttest.Options{Faults: i%10 == 0, Echoes: i%4 == 0})
		samples[i] = sample{plog.NewLogs(), fmt.Sprintf("team-%02d", i%20), run.Tokens, run.Calls}
		byTrace[run.Spans[0].TraceID()] = samples[i].records
		for _, span := range run.Spans {
			complete(span.Attributes())
			if span.ParentSpanID().IsEmpty() {
				span.Attributes().PutStr("team", samples[i].team)
				span.Attributes().PutStr("user.id", fmt.Sprintf("user-%05d", i))
				span.Attributes().PutStr("gen_ai.conversation.id", fmt.Sprint("conversation-", i))
			}
		}
		err = processor.ConsumeTraces(ctx, run.Spans.Traces())
	}
	err = errors.Join(err, processor.Shutdown(ctx))
	for _, logs := range sink.AllLogs() {
		for _, resource := range logs.ResourceLogs().All() {
			for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
				own := byTrace[record.TraceID()].ResourceLogs()
				if own.Len() == 0 {
					resource.Resource().CopyTo(own.AppendEmpty().Resource())
					resource.ScopeLogs().At(0).Scope().CopyTo(own.At(0).ScopeLogs().AppendEmpty().Scope())
				}
				record.CopyTo(own.At(0).ScopeLogs().At(0).LogRecords().AppendEmpty())
			}
		}
	}
	return samples, err
}

// complete gives a span ids as long as a provider's, and a model if it has usage, so that all has a price.
func complete(attributes pcommon.Map) {
	if _, present := attributes.Get(attr.Usage[usage.Input]); present {
		attributes.PutStr(attr.Provider, "openai")
		attributes.PutStr(attr.Model, "model-1")
	}
	for _, name := range []string{attr.ToolCallID, "gen_ai.output.messages"} {
		if value, present := attributes.Get(name); present {
			value.SetStr(strings.ReplaceAll(value.Str(), "call_", "call_"+placeholder))
		}
	}
	if agenttest.Value(attributes, attr.Operation) == "chat" {
		// No two requests of a run have the same input.
		attributes.PutStr("gen_ai.response.id", "chatcmpl-"+placeholder+agenttest.Value(attributes, attr.Usage[usage.Input]))
	}
}
