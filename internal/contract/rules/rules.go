// Package rules finds what is wrong with a trace. Rules are pure: they read the
// model, and know no framework, clock or action.
package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// The values of the four settings that choose a contract.
type (
	// Closure says whether an agent must outlast its work.
	Closure string
	// ToolAnchor says which span a tool call hangs from.
	ToolAnchor string
	// ToolRetries says what form a call with several attempts takes.
	ToolRetries string
	// UsageRollup says what an agent's own counts should hold.
	UsageRollup string
)

// The choices of contract.
const (
	Optimistic  Closure     = "optimistic"
	Containment Closure     = "containment"
	Executor    ToolAnchor  = "executor"
	Definition  ToolAnchor  = "definition"
	LogicalCall ToolRetries = "logical_call"
	UniqueIDs   ToolRetries = "unique_ids"
	Move        UsageRollup = "move"
	Reconcile   UsageRollup = "reconcile"
)

// Contract is what the operator has chosen where the conventions are silent.
type Contract struct {
	Closure     Closure     `mapstructure:"closure"`
	ToolAnchor  ToolAnchor  `mapstructure:"tool_anchor"`
	ToolRetries ToolRetries `mapstructure:"tool_retries"`
	UsageRollup UsageRollup `mapstructure:"usage_rollup"`
}

// Level is how serious a finding is.
type Level string

// An error means that the trace misleads; a warning, that it may.
const (
	Error   Level = "error"
	Warning Level = "warning"
)

// Rule is one way in which a trace can be wrong.
type Rule struct {
	Name  string
	Level Level
	// When says when the rule fires, and Fix what the agent's owner should do.
	When, Fix string
	// Repair says what `action: repair` does. It is empty if the rule has no repair.
	Repair string
	// Absence marks a rule that blames a trace for what it lacks. It is silent where spans may be missing through no fault of the trace.
	Absence bool
	// NeedsHistory marks a rule that some of a healthy trace's spans can break without the rest. It is silent once the history is lost.
	NeedsHistory bool
	// Harmless marks a warning that puts neither the bill nor the list of calls in doubt. Alone, it leaves a trace clean.
	Harmless bool

	// Evidence marks an error in what the agent did, and not in its trace. The processor's own action never drops it.
	Evidence bool

	// check reports the findings that hold on the trace as it was emitted.
	check func(*pass)
	// cured reports whether a finding no longer holds on the spans as they now stand.
	cured func(*model.Trace, Contract, *Finding) bool
}

// All lists the rules.
var All = []*Rule{
	OutlivesAgent, SpanUnfinished, ParentMissing,
	CallWithoutSpan, CallUnresolved, CallIDMissing, CallIDReused, CallUnanchored, OutcomeInvalid,
	OutcomeUncertain, RanAfterDenial, ArgumentsChanged,
	UsageOnTool, UsageDuplicated, UsageExcludesCache, UsageMissing, UsageInvalid, AgentUsageLow, AgentUsageHigh,
	UsageUncertain, UsageUnread, UsageRepeated, SpanUnread, Sampled,
}

// Named returns the rule with the name, or nil.
func Named(name string) *Rule {
	if i := slices.IndexFunc(All, func(r *Rule) bool { return r.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// Names lists the names of all rules.
func Names() []string {
	names := make([]string, len(All))
	for i, rule := range All {
		names[i] = rule.Name
	}
	return names
}

// Repairs reports whether the rule has a repair under the contract.
func (r *Rule) Repairs(contract Contract) bool {
	return r.Repair != "" && (r != AgentUsageHigh || contract.UsageRollup == Move)
}

// Finding is one fault, with what its repair needs to know.
type Finding struct {
	Rule *Rule
	// Node is the span at fault.
	Node *model.Node
	// Copy is the other span, where the finding is about two that may record one request.
	Copy *model.Node
	// Call is set by the rules on calls, where the request is visible or a span exists.
	Call *model.Call
	// Until is when an overrun ends, and Outermost the outermost agent that it outlives.
	Until     pcommon.Timestamp
	Outermost *model.Node

	// Facts, Expected and Observed never hold prompts, arguments or results.
	Facts, Expected, Observed string
	// Repaired is set once the finding is known not to hold on the spans as they now stand.
	Repaired bool
}

// Message gives the facts and the fix.
func (f *Finding) Message() string { return f.Facts + "; " + f.Rule.Fix }

// Cured reports whether the finding no longer holds on the spans as they now stand.
func (f *Finding) Cured(t *model.Trace, contract Contract) bool {
	return f.Rule.cured != nil && f.Rule.cured(t, contract, f)
}

// pass is one rule's look at one trace.
type pass struct {
	*model.Trace
	contract Contract
	rule     *Rule
	findings []Finding
}

func (p *pass) report(f Finding) {
	f.Rule = p.rule
	p.findings = append(p.findings, f)
}

// Check runs every rule. Findings come in the order of All.
func Check(t *model.Trace, contract Contract) []Finding { return check(t, contract, All) }

// billRules are those whose findings say that a bill may be wrong.
var billRules = []*Rule{UsageMissing, UsageInvalid, AgentUsageHigh, UsageUncertain, UsageUnread, UsageRepeated, SpanUnread}

// CheckBill runs only the rules that put a bill in doubt.
func CheckBill(t *model.Trace) []Finding { return check(t, Contract{}, billRules) }

func check(t *model.Trace, contract Contract, rules []*Rule) []Finding {
	p := pass{Trace: t, contract: contract}
	for _, p.rule = range rules {
		if (!p.rule.Absence || !t.Partial) && (!p.rule.NeedsHistory || !t.HistoryLost) {
			p.rule.check(&p)
		}
	}
	return p.findings
}

// maxQuoted bounds the text that a trace can put into a message.
const maxQuoted = 120

func quote(text string) string {
	if len(text) > maxQuoted {
		text = strings.ToValidUTF8(text[:maxQuoted], "") + "…"
	}
	return strconv.Quote(text)
}

func describe(n *model.Node) string {
	kind, name := "span", ""
	switch n.Role {
	case facts.Agent:
		kind, name = "agent", n.Name
	case facts.Model:
		kind, name = "model call", n.Model
	case facts.Tool:
		kind, name = "tool", cmp.Or(n.Name, n.Call.Name)
	}
	if name == "" {
		return kind + " " + n.ID.String()
	}
	return kind + " " + quote(name)
}

func describeCall(c *model.Call) string {
	description := "call"
	if c.ID != "" {
		description += " " + quote(c.ID)
	}
	if c.Name == "" {
		return description + " to an unnamed tool"
	}
	return description + " to " + quote(c.Name)
}
