// Package agentcontractprocessor is an OpenTelemetry Collector processor that
// checks the traces of AI agents. It buffers spans by trace id, rebuilds each
// tool call's lifecycle, checks containment and usage sums, and then annotates,
// repairs or drops the trace.
package agentcontractprocessor
