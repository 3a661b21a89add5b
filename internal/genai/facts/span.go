// Package facts describes a span without its content: all that judging needs,
// in a form that no longer depends on the framework that emitted it.
//
// The numeric values of this package's constants are part of the storage
// format. Add new ones at the end.
package facts

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Role is the part that a span plays in an agent run.
type Role uint8

const (
	// Other is a span with nothing to do with GenAI.
	Other Role = iota
	// Agent is an agent run or a workflow.
	Agent
	// Model is a request to a model.
	Model
	// Tool is an execution of a tool.
	Tool
	// Step is a part of an agent's loop.
	Step
	// Chain is an Agent where it is the outermost of its graph, else a Step.
	Chain
	// UsageOnly has usage in an unknown dialect. It is a Model unless it wraps one.
	UsageOnly
	// Auxiliary is a GenAI span that says nothing of a loop, such as a retrieval.
	Auxiliary
)

// Trait is a set of things that are true of a span.
type Trait uint64

const (
	// Failed marks an error status, or a framework's own sign of failure.
	Failed Trait = 1 << iota
	// Paused marks a span that ended to wait for approval or for its caller.
	Paused
	// Resumed marks a run that continues one that had already ended.
	Resumed
	// MayResume marks a tool that rejoins its ended agent when it was deferred.
	MayResume
	// Entry marks a span whose parent is in another process.
	Entry
	// Remote marks an agent whose model calls are never traced.
	Remote
	// AsksForTools marks a model call that requested tools, visibly or not.
	AsksForTools
	// RequestsCut marks a model call whose list of requests was truncated.
	RequestsCut
	// ForcedTool marks a model call that uses a tool as its output schema.
	ForcedTool
	// ParsesOutput marks a step that reads a tool request as structured output.
	ParsesOutput
	// Embedding marks a model call that generates nothing.
	Embedding
	// Replay marks a model span that its framework emits again on resuming.
	Replay
	// ExcludesCache marks an input count that leaves out cached tokens.
	ExcludesCache
	// LifetimeTotal marks an agent whose usage may include earlier runs.
	LifetimeTotal
	// RunningTotal marks a model span that includes the usage of the one before it, or a tool after which the next does.
	RunningTotal
	// UsageInContent marks usage that was read from a payload, which repairs leave alone.
	UsageInContent
	// Handoff marks a tool span that passes control to another agent.
	Handoff
	// OutcomeDeclared marks an Outcome taken from gen_ai.tool.call.outcome.
	OutcomeDeclared
	// Synthetic marks a span that a repair added.
	Synthetic
	// CopiesUsage marks a wrapper whose usage is only ever a copy of some model call's.
	CopiesUsage
	// Annotated marks a span that came with attributes of ours.
	Annotated
	// Late marks a span that a processor upstream released after others of its trace.
	Late
	// HistoryWhole says that a processor upstream knew all the earlier parts of an incomplete trace.
	HistoryWhole
	// HistoryLost says that it had lost some.
	HistoryLost
	// Overflow marks an added span that only carries events for which its parent had no room.
	Overflow
	// Dropped marks a released span that was discarded.
	Dropped
	// LooksLikeModel marks a span that no dialect reads, and that may be a model call.
	LooksLikeModel
	// LooksLikeTool marks a span that no dialect reads, and that may be a tool's.
	LooksLikeTool
	// Launches marks an agent that starts another process, whose spans of the same run may lie beside it.
	Launches
	// InheritsModel marks a model call whose model is named only on its agent.
	InheritsModel
	// Poll marks a model span that fetches a response which an earlier request made.
	Poll
	// Continues marks an entry in the ledger that only has more requests and answers of the span with its id. Part numbers it.
	Continues
	// HasResult marks a tool that returned a result which reads as no refusal and no error.
	HasResult
	// OddResult marks a tool whose result reads like a refusal or an error, in words that no dialect knows.
	// On a span beneath a tool, it marks a guardrail that was triggered, whose message may stand in place of the result.
	OddResult
	// MayAwaitApproval marks a tool span that its framework also makes for a call which only waits for approval.
	MayAwaitApproval
	// OutcomeGuessed marks an Outcome that comes from an application's own attribute.
	OutcomeGuessed
	// OutputBegan marks a model call that failed after its first output.
	OutputBegan
	// CoversLoop marks a model span whose counts are the sum of several requests.
	CoversLoop
	// ArgumentsSame marks, in the ledger, a tool that ran with the arguments of its request.
	ArgumentsSame
	// ArgumentsChanged marks, in the ledger, a tool that ran with other arguments than those of its request.
	ArgumentsChanged
	// Identified marks a log event whose record's id depends on the event alone. Those of ledger schema 1 lack it.
	Identified
	// Decision marks a log event that only says what was decided about a call.
	Decision
	// PlainlyTool marks a span that looks like a tool's by two signs, so that it counts with no GenAI span beside it.
	PlainlyTool
	// FaintlyModel marks a span that looks like a model call by so little that it counts only in a trace with no other.
	FaintlyModel
)

// Shape holds the values of a span that a repair can change.
type Shape struct {
	Parent     pcommon.SpanID
	Start, End pcommon.Timestamp
	CallID     string
	Usage      usage.Tokens
}

// Unfinished reports whether the span lacks a usable end time.
func (s *Shape) Unfinished() bool { return s.End == 0 || s.End < s.Start }

// Span is what is known of one span.
type Span struct {
	ID pcommon.SpanID
	// Shape is the span as it was emitted, before any repair.
	Shape
	// Arrived is the span as it reached us. It differs after a repair upstream.
	Arrived Shape

	Role   Role
	Traits Trait
	// Incomplete is why a processor upstream cut the trace short.
	Incomplete Incomplete
	// Part is the number of the release that the span left that processor in, if it was not the first.
	Part    uint32
	Outcome Outcome

	// Digests, which are only compared. Each is 0 where there is nothing to digest. Content is of the span as it
	// was emitted, Override of the first override that matches, and Settings of those of the processor upstream.
	Scope, Resource, Content, Arguments, Override, Settings uint32

	// Name is the name of the agent or tool. On a model call it is the agent's.
	Name string
	// EchoedID is a call id that shows only in the tool's result.
	EchoedID                    string
	Provider, Model, ResponseID string
	// RequestID is the provider's id of the request, which some logs have in place of the response's.
	RequestID string
	// Conversation is a digest of the id of the conversation or session, or 0.
	Conversation uint32
	// BadOutcome is a declared outcome that is none of the six.
	BadOutcome string
	// BadCount is the key of a count that is negative or no number.
	BadCount string

	// Detail has the units beyond Usage.
	Detail usage.Detail
	Terms  provider.Terms
	Cost   provider.Cost
	// Sampling is the sampling threshold of the trace state, out of 2^32. It is 0 where every trace is kept.
	Sampling uint32
	// UnreadCount is the largest count of tokens or billed uses that was not read, and UnreadKey is where it is.
	UnreadCount int64
	UnreadKey   string
	// Values, DecidedBy and MCPServer are a tool's.
	Values    Values
	DecidedBy Decider
	MCPServer string
	// Extra is what was spent beyond Usage and its cached tokens, such as reasoning that the output leaves out.
	Extra usage.Tokens
	// Doubt is why the counts may be wrong, and Total the span's own total where that is the reason.
	Doubt Doubt
	Total int64
	// UnreadScope and UnreadKeys, which spaces separate, are set on a span that looks like a model call or a tool.
	UnreadScope, UnreadKeys string

	Requests []ToolRequest
	Answers  []Answer
	Links    []Link
	// Results are the tool results that a model call's input ends with. Only the ledger has them.
	Results []Result
	// Inherited has the span's own values of the attributes under inherit. They are not written to the ledger.
	Inherited []Attribute

	// For reports: the span's own name, and its service.
	Label, Service string

	// Billed is what the span billed when it left. Before then, it is what a processor upstream billed.
	Billed usage.Tokens
	// Reported names the rules whose findings on this span have been written.
	Reported    []string
	CallRecords []CallRecord
}

// Is reports whether the span has any of the traits.
func (s *Span) Is(t Trait) bool { return s.Traits&t != 0 }

// ShowsGenAI reports whether the span, read or not, makes its trace one to judge.
func (s *Span) ShowsGenAI() bool { return s.Role != Other || s.Is(LooksLikeModel|PlainlyTool) }

// Mark adds the traits if the condition holds.
func (s *Span) Mark(t Trait, condition bool) {
	if condition {
		s.Traits |= t
	}
}

// ToolRequest is a model's request for one tool call.
type ToolRequest struct {
	ID, Name  string
	Arguments uint32
	Values    Values
	// Optional marks a request that needs no span, such as an output tool.
	Optional bool
	// Ignored marks, in the ledger, a request for one of ignore_tools.
	Ignored bool
}

// Attribute is a key and its value as text.
type Attribute struct{ Key, Value string }

// Answer is evidence, outside any tool span, of what became of a request.
type Answer struct {
	ID, Name  string
	Outcome   Outcome
	DecidedBy Decider
	// IsDecision marks what an approver or a policy decided, as against what the model was told.
	IsDecision bool
	// InInput marks an answer that the span was given, rather than one that it saw happen.
	InInput bool
	// OutputTool marks a result which shows that the tool carries structured output, and so needs no span.
	OutputTool bool
}

// Result says what the text that a model was given shows of a call.
type Result struct {
	ID      string
	Outcome Outcome
}

// LinkKind says why a link exists.
type LinkKind uint8

// The kinds of link. All but Emitted were added by a repair.
const (
	Emitted LinkKind = iota
	ToAgent
	ToRequest
	ToPreviousAttempt
)

var linkKinds = names[LinkKind]{"", "agent", "requested_by", "previous_attempt"}

func (k LinkKind) String() string { return linkKinds.name(k) }

// ParseLinkKind returns Emitted for a word that no repair writes.
func ParseLinkKind(word string) LinkKind { return linkKinds.parse(word) }

// Link points at another span of the same trace.
type Link struct {
	To   pcommon.SpanID
	Kind LinkKind
}

// CallRecord says that a span left with the attributes of a call, and in which state.
type CallRecord struct {
	Call  pcommon.SpanID
	State uint32
}
