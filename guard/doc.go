// Package guard traces an agent loop so that its spans keep the contract that
// the agent_contract processor checks. It prevents at the source what no
// collector can repair: a span that was never ended, or never flushed.
//
// A run has three kinds of work. [Guard.StartAgent] starts an [Agent].
// [Guard.StartModelCall] starts a [ModelCall], which alone carries token usage.
// [ModelCall.OpenCall] opens a [Call] for each tool that the response requests,
// before anything decides whether it will run. Each call is resolved once,
// after any number of attempts.
//
// Call [Guard.Drain] before shutting down the tracer provider.
//
// All methods are safe for concurrent use. The package starts no goroutine,
// and never sees a prompt, a tool's arguments or its result.
package guard
