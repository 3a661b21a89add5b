// Package doubt names the reasons for which a request or a call in an answer may be wrong.
package doubt

import (
	"iter"
	"math/bits"
)

// Set has any number of reasons. A reason is a set of one. The values are stored, so add new ones at the end.
type Set uint32

// The reasons. Where only one is shown, it is the first in this order.
const (
	UsageUnread Set = 1 << iota
	SpanUnread
	UsageRepeated
	UsageMissing
	Sampled
	PriceDisputed
	CallsUnread
	OutcomeUncertain
	UsageUncertain
	TierUncertain
	JoinUncertain
	RecordDamaged
	Retention
)

var reasons = [...]struct{ name, message string }{
	{"usage_unread", "A span has a count of tokens or billed uses that is not billed. `agentcontract explain` names its key; declare that under dialects."},
	{"span_unread", "A span looks like a model call, and its tokens are not billed. `agentcontract check` on the trace lists its keys; declare them under dialects."},
	{"usage_repeated", "Two spans have the same counts, and both are billed. If one only repeats the other, list it under role::ignore in dialects."},
	{"usage_missing", "No span records the tokens of a model call, so totals are too low. Ask the provider for usage on streams, or compare with its report."},
	{"sampled", "Only a sample of the traces came, so totals are too low. Sample after the ledger, and not before it."},
	{"price_disputed", "The emitter's own estimate of the cost is more than a tenth away from the list price. Update the price table, or compare with the provider's report."},
	{"calls_unread", "A model asked for tools, or was given their results, and no such call is listed. Turn on tool spans or content capture, or declare the tools' spans under dialects."},
	{"outcome_uncertain", "A call may have been refused or have failed. Look at its result in your tracing backend, and declare the sign under dialects."},
	{"usage_uncertain", "The counts of a request disagree, or may be incomplete. `agentcontract explain` says why; compare with the provider's report."},
	{"tier_uncertain", "The rate is not certain: a sum of requests reached a tier that each may not have, or the tier that served a request is not recorded. Compare with the provider's report."},
	{"join_uncertain", "Two records may or may not be one request or call. Give spans a gen_ai.response.id that is never reused, and gen_ai.conversation.id, so that they can be told apart."},
	{"record_damaged", "A record or a file could not be read in full, so requests and calls may be missing. See that nothing after the processor cuts long attributes of span events."},
	{"retention", "Retention has deleted records of this time. A request that came since may repeat one of them, calls are gone, and totals are by whole days. Raise the exporter's retention."},
}

// All yields each reason in the set, in order.
func (s Set) All() iter.Seq[Set] {
	return func(yield func(Set) bool) {
		for i := range reasons {
			if reason := Set(1) << i; s&reason != 0 && !yield(reason) {
				return
			}
		}
	}
}

// String returns the name of the first reason, or nothing.
func (s Set) String() string {
	if first := bits.TrailingZeros32(uint32(s)); first < len(reasons) {
		return reasons[first].name
	}
	return ""
}

// Message says what the first reason means, and what the user can do.
func (s Set) Message() string { return reasons[bits.TrailingZeros32(uint32(s))].message }

// If returns the set if the condition holds, and otherwise no reason.
func (s Set) If(condition bool) Set {
	if condition {
		return s
	}
	return 0
}
