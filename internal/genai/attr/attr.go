// Package attr names the attributes and events that the processor writes.
// Users query them, so none may change.
package attr

// Prefix starts every name that the processor owns.
const Prefix = "agent_contract."

// Span attributes.
const (
	Verdict    = Prefix + "verdict"
	Findings   = Prefix + "findings"
	Incomplete = Prefix + "incomplete"
	Late       = Prefix + "late"
	Synthetic  = Prefix + "synthetic"
	History    = Prefix + "history"
	Part       = Prefix + "part"
	Settings   = Prefix + "settings"

	// Overflow marks, and names, a span that carries events of its parent. OverflowEvents counts them on the parent.
	Overflow       = Prefix + "overflow"
	OverflowEvents = Overflow + ".events"

	BillableInput      = Prefix + "billable.input_tokens"
	BillableOutput     = Prefix + "billable.output_tokens"
	BillableCacheRead  = Prefix + "billable.cache_read.input_tokens"
	BillableCacheWrite = Prefix + "billable.cache_write.input_tokens"
	BillableReasoning  = Prefix + "billable.reasoning.output_tokens"

	// BillableUnit prefixes the name of any other unit.
	BillableUnit = Prefix + "billable."

	UsageProvider   = Prefix + "usage.provider"
	UsageModel      = Prefix + "usage.model"
	UsageAgent      = Prefix + "usage.agent"
	UsageResponseID = Prefix + "usage.response_id"
	UsageMissing    = Prefix + "usage.missing"

	TotalInput  = Prefix + "total.input_tokens"
	TotalOutput = Prefix + "total.output_tokens"

	CallID          = Prefix + "call.id"
	CallName        = Prefix + "call.name"
	CallOutcome     = Prefix + "call.outcome"
	CallFailed      = Prefix + "call.failed"
	CallAttempts    = Prefix + "call.attempts"
	CallAttempt     = Prefix + "call.attempt"
	CallDecidedBy   = Prefix + "call.decided_by"
	CallMCPServer   = Prefix + "call.mcp_server"
	CallRequestedBy = Prefix + "call.requested_by"
	CallSupersedes  = Prefix + "call.supersedes"

	// Inherited prefixes the key of a value that a span takes from its nearest ancestor with one.
	Inherited = Prefix + "inherited."

	// Original prefixes the key of a value that a repair changed or removed.
	Original       = Prefix + "original."
	OriginalParent = Original + "parent_span_id"
	OriginalStart  = Original + "start_time_unix_nano"
	OriginalEnd    = Original + "end_time_unix_nano"
)

// The values of History.
const (
	HistoryWhole = "whole"
	HistoryLost  = "lost"
)

// Billable lists the billable attributes in the order of usage.Tokens.
var Billable = [...]string{BillableInput, BillableOutput, BillableCacheRead, BillableCacheWrite, BillableReasoning}

// Usage lists the conventions' usage keys in the order of usage.Tokens.
var Usage = [...]string{
	"gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens",
	"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.reasoning.output_tokens",
}

// Link is the attribute of a link that a repair added.
const Link = Prefix + "link"

// Events and their attributes.
const (
	CallEvent    = Prefix + "call"
	FindingEvent = Prefix + "finding"
	// Facts names the event that carries the facts of some spans to the ledger, and the attribute that has them.
	Facts = Prefix + "facts"
	// FactsLength is how long that attribute was when it was written, so that a cut shows.
	FactsLength = Facts + ".length"
	// FactsTolerance is end_time_tolerance in nanoseconds, where it is not the default.
	FactsTolerance = Facts + ".tolerance"

	FindingRule     = FindingEvent + ".rule"
	FindingLevel    = FindingEvent + ".level"
	FindingMessage  = FindingEvent + ".message"
	FindingRepaired = FindingEvent + ".repaired"
	FindingExpected = FindingEvent + ".expected"
	FindingObserved = FindingEvent + ".observed"
	// FindingSpanID names the span at fault when that span has already left.
	FindingSpanID = FindingEvent + ".span_id"
)

// Keys of the GenAI conventions that added spans carry.
const (
	Operation   = "gen_ai.operation.name"
	ToolName    = "gen_ai.tool.name"
	ToolCallID  = "gen_ai.tool.call.id"
	ToolOutcome = "gen_ai.tool.call.outcome"
	Model       = "gen_ai.request.model"
	Provider    = "gen_ai.provider.name"
)
