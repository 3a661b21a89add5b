package guard_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

var (
	errBroken = errors.New("broken")
	request   = guard.Request{Provider: "acme", Model: "m"}
	response  = guard.Response{Usage: guard.Usage{Input: 10, Output: 2}}

	containment = guard.WithClosure(guard.Containment)
	uniqueIDs   = guard.WithRetries(guard.UniqueIDs)
)

// fixture is a guard on the real SDK.
type fixture struct {
	*guard.Guard
	t        *testing.T
	tracer   trace.Tracer
	recorder *tracetest.SpanRecorder
}

func newFixture(t *testing.T, options ...guard.Option) *fixture {
	t.Helper()
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	g, err := guard.New(append(options, guard.WithTracerProvider(provider))...)
	require.NoError(t, err)
	return &fixture{Guard: g, t: t, tracer: provider.Tracer("test"), recorder: recorder}
}

// ask makes a model call that requests one tool.
func (f *fixture) ask(ctx context.Context, id, tool string) *guard.Call {
	f.t.Helper()
	ctx, model := f.StartModelCall(ctx, request)
	defer model.End(response, nil)
	call, err := model.OpenCall(ctx, id, tool)
	require.NoError(f.t, err)
	return call
}

// span returns the first ended span with the label.
func (f *fixture) span(want string) sdktrace.ReadOnlySpan {
	f.t.Helper()
	spans := f.recorder.Ended()
	i := slices.IndexFunc(spans, func(span sdktrace.ReadOnlySpan) bool { return label(span) == want })
	require.NotEqual(f.t, -1, i, "no span %q has ended", want)
	return spans[i]
}

func (f *fixture) duration(label string) time.Duration {
	f.t.Helper()
	span := f.span(label)
	return span.EndTime().Sub(span.StartTime())
}

// requireTree compares the spans, siblings in order of start, with lines of
// "label outcome !failure ->link". They must have ended, in one trace.
func (f *fixture) requireTree(want ...string) {
	f.t.Helper()
	spans := f.recorder.Started()
	require.Len(f.t, f.recorder.Ended(), len(spans), "every span ends")
	labels := map[trace.SpanID]string{}
	for _, span := range spans {
		require.Equal(f.t, spans[0].SpanContext().TraceID(), span.SpanContext().TraceID())
		labels[span.SpanContext().SpanID()] = label(span)
	}
	var got []string
	var draw func(parent trace.SpanID, indent string)
	draw = func(parent trace.SpanID, indent string) {
		for _, span := range spans {
			if span.Parent().SpanID() == parent {
				got = append(got, indent+line(span, labels))
				draw(span.SpanContext().SpanID(), indent+"  ")
			}
		}
	}
	draw(trace.SpanID{}, "")
	require.Equal(f.t, strings.Join(want, "\n"), strings.Join(got, "\n"))
}

func line(span sdktrace.ReadOnlySpan, labels map[trace.SpanID]string) string {
	words := []string{label(span)}
	if outcome := attributes(span)["gen_ai.tool.call.outcome"]; outcome != "" {
		words = append(words, outcome)
	}
	if span.Status().Code == codes.Error {
		words = append(words, "!"+span.Status().Description)
	}
	for _, link := range span.Links() {
		words = append(words, "->"+labels[link.SpanContext.SpanID()])
	}
	return strings.Join(words, " ")
}

// label is the name of the agent, model or tool, with the call id if there is one.
func label(span sdktrace.ReadOnlySpan) string {
	all := attributes(span)
	name := cmp.Or(all["gen_ai.agent.name"], all["gen_ai.request.model"], all["gen_ai.tool.name"], span.Name())
	if id := all["gen_ai.tool.call.id"]; id != "" {
		return fmt.Sprintf("%s[%s]", name, id)
	}
	return name
}

func attributes(span sdktrace.ReadOnlySpan) map[attribute.Key]string {
	all := map[attribute.Key]string{}
	for _, a := range span.Attributes() {
		all[a.Key] = a.Value.String()
	}
	return all
}

// handledErrors collects what reaches OpenTelemetry's error handler.
func handledErrors(t *testing.T) *[]error {
	t.Helper()
	var handled []error
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { handled = append(handled, err) }))
	t.Cleanup(func() { otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {})) })
	return &handled
}

func within(t *testing.T, timeout time.Duration) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}

func succeed(context.Context) error { return nil }

func fail(context.Context) error { return errBroken }

// takes returns a tool that works for d, unless it is cancelled.
func takes(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// runInBackground returns the channel on which Run's error will come.
func runInBackground(ctx context.Context, call *guard.Call, tool func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call.Run(ctx, tool) }()
	return result
}
