package guard_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

func Example() {
	plan := func(ctx context.Context, g *guard.Guard) (err error) {
		ctx, agent := g.StartAgent(ctx, "planner")
		defer func() { err = errors.Join(err, agent.End(ctx, err)) }()

		modelCtx, model := g.StartModelCall(ctx, guard.Request{Provider: "openai", Model: "gpt-5"})
		// Send the request with modelCtx, then open each call in the response.
		call, err := model.OpenCall(modelCtx, "call_1", "search")
		model.End(guard.Response{Usage: guard.Usage{Input: 412, Output: 60}}, err)
		if err != nil {
			return err
		}
		return call.Run(ctx, func(context.Context) error {
			fmt.Println("running", call.Name())
			return nil
		})
	}

	g, err := guard.New(guard.WithClosure(guard.Containment))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(plan(context.Background(), g))
	// Output:
	// running search
	// <nil>
}

func ExampleCall_Attempt() {
	g, _ := guard.New()
	ctx, model := g.StartModelCall(context.Background(), guard.Request{Model: "gpt-5"})
	call, _ := model.OpenCall(ctx, "call_1", "search")
	model.End(guard.Response{Usage: guard.Usage{Input: 412, Output: 60}}, nil)

	errBusy := errors.New("busy")
	for _, result := range []error{errBusy, errBusy, nil} {
		err := call.Attempt(ctx, func(context.Context) error { return result })
		fmt.Println("attempt:", err)
		if !errors.Is(err, errBusy) {
			break
		}
	}
	fmt.Println(call.Resolve(guard.Executed))
	fmt.Println(call.Resolve(guard.Cancelled))
	// Output:
	// attempt: busy
	// attempt: busy
	// attempt: <nil>
	// <nil>
	// call "call_1" to tool "search": call is already resolved as executed
}

func ExampleAgent_End() {
	g, _ := guard.New()
	ctx, agent := g.StartAgent(context.Background(), "planner")
	_, model := g.StartModelCall(ctx, guard.Request{Model: "gpt-5"})
	_, _ = model.OpenCall(ctx, "call_1", "search")
	model.End(guard.Response{Usage: guard.Usage{Input: 412, Output: 60}}, nil)

	err := agent.End(ctx, errors.New("over budget"))
	fmt.Println(errors.Is(err, guard.ErrUnfinished))
	fmt.Println(err)
	// Output:
	// true
	// call "call_1" to tool "search" expired: work is unfinished
}

func ExampleGuard_Drain() {
	provider := sdktrace.NewTracerProvider()
	g, _ := guard.New(guard.WithTracerProvider(provider))

	// Run agents until it is time to stop.

	ctx := context.Background()
	drainCtx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	// Shutdown must not share the deadline: it flushes what Drain ends at that deadline.
	fmt.Println(errors.Join(g.Drain(drainCtx), provider.Shutdown(ctx)))
	// Output: <nil>
}
