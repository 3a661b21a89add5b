package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// Request says what a model call asks for.
type Request struct {
	// Provider is the gen_ai.provider.name, such as "openai".
	Provider string
	// Model is the name of the model.
	Model string
	// Operation is the gen_ai.operation.name, such as "embeddings". The default is "chat".
	Operation string
}

// Response is what a model call returned, without its content.
type Response struct {
	// ID is the provider's id for the response. It may be empty.
	ID string
	// Model is the model that answered. It may be empty.
	Model string
	// Usage is what this one request spent.
	Usage Usage
	// Units has any other counts that are charged for, under their names in genai-prices,
	// such as cache_write_1h_tokens, input_audio_tokens or web_searches. Tokens among them are in Usage too.
	Units map[string]float64
	// ServiceTier is the tier that served the request, such as flex or priority. It may be empty.
	ServiceTier string
}

// ModelCall is one request to a model.
type ModelCall struct {
	guard  *Guard
	scope  scope
	model  string
	span   trace.Span
	parent trace.SpanContext

	mu       sync.Mutex // guards the fields below; taken before a Call's
	ended    bool
	requests []toolCallPart
}

// StartModelCall starts a model span. Use the returned context for the request
// alone. The caller must call [ModelCall.End].
//
// A tool that calls a model passes its attempt's context, which nests the span
// in the tool's.
func (g *Guard) StartModelCall(ctx context.Context, request Request) (context.Context, *ModelCall) {
	operation := cmp.Or(request.Operation, "chat")
	inner, span := g.tracer.Start(ctx, operation+" "+request.Model,
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(withoutEmpty(
			semconv.GenAIOperationNameKey.String(operation),
			semconv.GenAIProviderNameKey.String(request.Provider),
			semconv.GenAIRequestModel(request.Model),
		)...),
	)
	m := &ModelCall{guard: g, scope: scopeOf(ctx, span), model: request.Model, span: span, parent: parentOf(ctx, span)}
	g.enter(m, m.scope.agent)
	return inner, m
}

// OpenCall starts the execute_tool span of a call that the response requests.
// Open every call as the response is parsed, before [ModelCall.End], even one
// that will be refused. The caller must resolve it.
//
// It fails with [ErrNoID], [ErrNoName] or [ErrNoModelCall] and records nothing.
// If the agent has ended, it records the call as [Expired] and fails with
// [ErrOverrun]. An id that was used before is accepted, and [Agent.End] reports it.
func (m *ModelCall) OpenCall(ctx context.Context, id, name string) (*Call, error) {
	switch {
	case id == "":
		return nil, fmt.Errorf("tool %q: %w", name, ErrNoID)
	case name == "":
		return nil, fmt.Errorf("call %q: %w", id, ErrNoName)
	case m == nil:
		return nil, fmt.Errorf("%s: %w", describeCall(id, name), ErrNoModelCall)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ended {
		return nil, fmt.Errorf("%s: %w", describeCall(id, name), ErrNoModelCall)
	}

	spanID := id
	if numbered := m.scope.ids.use(id); numbered != id {
		m.scope.report(fmt.Errorf("%s: %w", describeCall(id, name), ErrIDReused))
		if m.guard.config.retries == UniqueIDs {
			spanID = numbered
		}
	}
	m.requests = append(m.requests, toolCallPart{Type: "tool_call", ID: spanID, Name: name})
	c := &Call{guard: m.guard, agent: m.scope.agent, id: id, name: name, place: m.placeCall()}
	if err := c.open(ctx, spanID); err != nil {
		return nil, err
	}
	return c, nil
}

// placeCall applies the closure and the anchor. Where they pull apart, closure
// wins and a link stands in for the anchor, as in the processor.
func (m *ModelCall) placeCall() place {
	toModel := trace.Link{SpanContext: m.span.SpanContext()}
	switch agent := m.scope.agent; {
	case agent != nil && m.guard.config.closure == Optimistic:
		outside := m.scope
		outside.agent = nil
		toAgent := trace.Link{SpanContext: agent.span.SpanContext()}
		return place{parent: agent.beside, links: []trace.Link{toAgent, toModel}, scope: outside}
	case m.guard.config.anchor == Executor:
		return place{parent: m.parent, links: []trace.Link{toModel}, scope: m.scope}
	}
	return place{parent: m.span.SpanContext(), scope: m.scope}
}

// End records the response and the calls that were opened, and ends the span,
// as failed if failure is not nil. Pass any usage that a failed request spent.
// Only the first End has any effect.
//
// [Agent.End] reports usage that is missing or impossible.
func (m *ModelCall) End(response Response, failure error) { m.end(response, failure) }

func (m *ModelCall) end(response Response, failure error) (wasOpen bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ended {
		return false
	}
	m.ended = true
	if err := response.Usage.check(failure != nil || len(response.Units) > 0); err != nil {
		m.scope.report(fmt.Errorf("%s: %w", m.describe(), err))
	}
	units, err := unitAttributes(response.Units)
	if err != nil {
		m.scope.report(fmt.Errorf("%s: %w", m.describe(), err))
	}
	m.span.SetAttributes(units...)
	m.scope.agent.spend(response.Usage.countable())

	m.span.SetAttributes(response.Usage.attributes()...)
	m.span.SetAttributes(withoutEmpty(
		semconv.GenAIResponseID(response.ID),
		semconv.GenAIResponseModel(response.Model),
		attribute.String("gen_ai.response.service_tier", response.ServiceTier),
		semconv.GenAIOutputMessagesKey.String(outputMessages(m.requests)),
	)...)
	recordFailure(m.span, failure)
	m.span.End()
	m.guard.leave(m, m.scope.agent)
	return true
}

func (m *ModelCall) abandon() bool { return m.end(Response{}, drained) }

func (m *ModelCall) describe() string { return fmt.Sprintf("model call %q", m.model) }

// outputMessage and toolCallPart are the parts of the conventions' schema that name a request.
type outputMessage struct {
	Role         string         `json:"role"`
	Parts        []toolCallPart `json:"parts"`
	FinishReason string         `json:"finish_reason"`
}

type toolCallPart struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	Name string `json:"name"`
}

func outputMessages(requests []toolCallPart) string {
	if len(requests) == 0 {
		return ""
	}
	// Structs of strings always encode.
	encoded, _ := json.Marshal([]outputMessage{{Role: "assistant", Parts: requests, FinishReason: "tool_call"}})
	return string(encoded)
}

func withoutEmpty(attributes ...attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(attributes, func(a attribute.KeyValue) bool { return a.Value.AsString() == "" })
}
