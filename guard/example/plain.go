package example

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// Plain runs the agent with a span around each step, and makes five common
// mistakes, each marked with the rule that finds it. It returns while a tool
// is still running; wait returns once that tool's span has ended.
func Plain(ctx context.Context, tp trace.TracerProvider) (wait func()) {
	tracer := tp.Tracer("github.com/agentcontractprocessor/agentcontractprocessor/guard/example")
	ctx, agent := tracer.Start(ctx, "invoke_agent "+agentName, trace.WithAttributes(
		semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(agentName),
	))
	// outlives_agent: nothing waits for the tool in the background.
	defer agent.End()

	var background sync.WaitGroup
	for _, turn := range turns {
		answer := plainChat(ctx, tracer, turn)
		// agent_usage_low: each turn overwrites the one before.
		setUsage(agent, answer)

		var awaited sync.WaitGroup
		for _, request := range answer.requests {
			switch {
			case !isAllowed(request.name):
				// call_without_span: a refusal leaves no record.
			case isAwaited(request.name):
				awaited.Go(func() { plainTool(ctx, tracer, request) })
			default:
				background.Go(func() { plainTool(ctx, tracer, request) })
			}
		}
		awaited.Wait()
	}
	return background.Wait
}

func plainChat(ctx context.Context, tracer trace.Tracer, scripted reply) reply {
	_, span := tracer.Start(ctx, "chat "+modelName, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		semconv.GenAIOperationNameChat, semconv.GenAIProviderNameKey.String(provider), semconv.GenAIRequestModel(modelName),
	))
	defer span.End()

	answer := askModel(scripted)
	parts := make([]string, len(answer.requests))
	for i, request := range answer.requests {
		parts[i] = fmt.Sprintf(`{"type":"tool_call","id":%q,"name":%q}`, request.id, request.name)
	}
	span.SetAttributes(
		semconv.GenAIResponseID(answer.id),
		semconv.GenAIOutputMessagesKey.String(`[{"role":"assistant","parts":[`+strings.Join(parts, ",")+`]}]`),
	)
	setUsage(span, answer)
	return answer
}

func plainTool(ctx context.Context, tracer trace.Tracer, request toolRequest) {
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		// call_id_reused: every attempt has the call's id.
		_, span := tracer.Start(ctx, "execute_tool "+request.name, trace.WithAttributes(
			semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(request.name), semconv.GenAIToolCallID(request.id),
		))
		if request.name == summarizeReviews {
			// usage_on_tool: the tool's model call gets no span of its own.
			setUsage(span, askModel(summary))
		}
		err := execute(request.name, attempt)
		if err == nil {
			span.End()
			return
		}
		span.SetStatus(codes.Error, err.Error())
		span.End()
	}
}

func setUsage(span trace.Span, answer reply) {
	span.SetAttributes(
		semconv.GenAIUsageInputTokensKey.Int64(answer.input),
		semconv.GenAIUsageOutputTokensKey.Int64(answer.output),
	)
}
