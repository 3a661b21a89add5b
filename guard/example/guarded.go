package example

import (
	"context"
	"errors"
	"sync"

	"go.opentelemetry.io/otel"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

// Guarded runs the agent under the guard. With optimistic closure it returns
// while a tool is still running, so call [guard.Guard.Drain] before flushing.
func Guarded(ctx context.Context, g *guard.Guard) (err error) {
	ctx, agent := g.StartAgent(ctx, agentName)
	defer func() { err = errors.Join(err, agent.End(ctx, err)) }()

	for _, turn := range turns {
		calls, err := guardedChat(ctx, g, turn)
		if err != nil {
			return err
		}
		if err := dispatch(ctx, g, calls); err != nil {
			return err
		}
	}
	return nil
}

func guardedChat(ctx context.Context, g *guard.Guard, scripted reply) (calls []*guard.Call, err error) {
	ctx, model := g.StartModelCall(ctx, guard.Request{Provider: provider, Model: modelName})
	answer := askModel(scripted)
	defer func() {
		model.End(guard.Response{ID: answer.id, Usage: guard.Usage{Input: answer.input, Output: answer.output}}, err)
	}()

	for _, request := range answer.requests {
		call, err := model.OpenCall(ctx, request.id, request.name)
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// dispatch runs the calls in parallel, and waits for those that the model needs.
func dispatch(ctx context.Context, g *guard.Guard, calls []*guard.Call) error {
	errs := make([]error, len(calls))
	var awaited sync.WaitGroup
	for i, call := range calls {
		switch {
		case !isAllowed(call.Name()):
			errs[i] = call.Resolve(guard.Rejected)
		case isAwaited(call.Name()):
			awaited.Go(func() { errs[i] = guardedTool(ctx, g, call) })
		default:
			// The guard knows that the call is open, so nothing else need track this goroutine.
			go func() {
				if err := guardedTool(context.WithoutCancel(ctx), g, call); err != nil {
					otel.Handle(err)
				}
			}()
		}
	}
	awaited.Wait()
	return errors.Join(errs...)
}

func guardedTool(ctx context.Context, g *guard.Guard, call *guard.Call) (err error) {
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		err = call.Attempt(ctx, func(ctx context.Context) error {
			if call.Name() == summarizeReviews {
				if _, err := guardedChat(ctx, g, summary); err != nil {
					return err
				}
			}
			return execute(call.Name(), attempt)
		})
		if !errors.Is(err, errUnavailable) {
			break
		}
	}
	return errors.Join(err, call.Resolve(guard.Executed))
}
