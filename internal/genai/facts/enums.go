package facts

import "slices"

// names spells the values of an enumeration. The zero value has no word.
type names[T ~uint8] []string

func (n names[T]) name(value T) string {
	if int(value) >= len(n) {
		return ""
	}
	return n[value]
}

func (n names[T]) parse(word string) T { return T(max(0, slices.Index(n, word))) }

// Outcome is what became of a call. The zero value means no evidence.
type Outcome uint8

// The six outcomes.
const (
	Executed Outcome = iota + 1
	Rejected
	Cancelled
	Expired
	Unresolved
	Unknown
)

var outcomes = names[Outcome]{"", "executed", "rejected", "cancelled", "expired", "unresolved", "unknown"}

func (o Outcome) String() string { return outcomes.name(o) }

// ParseOutcome returns zero for a word that is none of the six.
func ParseOutcome(word string) Outcome { return outcomes.parse(word) }

// Decider is the kind of party that allowed or denied a call. The zero value means no evidence.
type Decider uint8

// The deciders.
const (
	ByUser Decider = iota + 1
	ByPolicy
	ByHook
)

var deciders = names[Decider]{"", "user", "policy", "hook"}

func (d Decider) String() string { return deciders.name(d) }

// ParseDecider returns zero for a word that is none of the three.
func ParseDecider(word string) Decider { return deciders.parse(word) }

// Incomplete is why a trace left before its window ended. The zero value means it did not.
type Incomplete uint8

// The reasons for which a trace is cut short.
const (
	ByMaxAge Incomplete = iota + 1
	ByMemory
	ByShutdown
	ByRestart
	ByRebalance
)

var incompleteNames = names[Incomplete]{"", "max_age", "memory", "shutdown", "restart", "rebalance"}

func (c Incomplete) String() string { return incompleteNames.name(c) }

// ParseIncomplete returns zero for a word that does not cut a trace short.
func ParseIncomplete(word string) Incomplete { return incompleteNames.parse(word) }

// Digest hashes text that is only ever compared. Digests are stored, so the
// function (32-bit FNV-1a) must not change.
func Digest(text string) uint32 {
	sum := uint32(2166136261)
	for i := range len(text) {
		sum = (sum ^ uint32(text[i])) * 16777619
	}
	return sum
}
