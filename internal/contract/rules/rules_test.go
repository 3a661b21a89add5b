package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// The places of the spans in healthy.
const (
	agent = iota
	ask
	tool
	answer
)

type trace = []facts.Span

func healthy() trace {
	return agenttest.Facts(
		agenttest.Fact{ID: 1, Role: facts.Agent, End: 1000, Name: "planner", Usage: usage.Tokens{30, 3}},
		agenttest.Fact{ID: 2, Parent: 1, Role: facts.Model, Start: 10, End: 100, Usage: usage.Tokens{10, 1}, Requests: []agenttest.Request{{Name: "search", ID: "c1"}}},
		agenttest.Fact{ID: 3, Parent: 2, Role: facts.Tool, Start: 110, End: 200, Name: "search", CallID: "c1"},
		agenttest.Fact{ID: 4, Parent: 1, Role: facts.Model, Start: 300, End: 900, Usage: usage.Tokens{20, 2}},
	)
}

const second = pcommon.Timestamp(time.Second)

func again(s trace, of int) facts.Span {
	other := s[of]
	other.ID = pcommon.SpanID{9}
	return other
}

var denial = []facts.Answer{{ID: "c1", Outcome: facts.Rejected, IsDecision: true}}

// reportedAgain has the counts of the last model call, begins when that ends, and lasts so long.
func reportedAgain(s trace, lasts pcommon.Timestamp) facts.Span {
	other := again(s, answer)
	other.Start, other.End = other.End, other.End+lasts
	return other
}

// cases has, for each rule, a change to the healthy trace that breaks it, and a like one that does not.
var cases = map[*rules.Rule]struct{ broken, innocent func(trace) trace }{
	rules.OutcomeUncertain: {
		func(s trace) trace { s[tool].Traits |= facts.OddResult; return s },
		func(s trace) trace { s[tool].Traits |= facts.HasResult; return s },
	},
	rules.RanAfterDenial: {
		func(s trace) trace { s[agent].Answers, s[tool].Traits = denial, facts.HasResult; return s },
		func(s trace) trace { s[agent].Answers, s[tool].Traits = denial, facts.Failed; return s },
	},
	rules.ArgumentsChanged: {
		func(s trace) trace { s[ask].Requests[0].Values, s[tool].Values = "key10", "key99"; return s },
		func(s trace) trace { s[ask].Requests[0].Values, s[tool].Values = "key10", "new99key10"; return s },
	},
	rules.UsageUnread: {
		func(s trace) trace { s[ask].UnreadCount = 7; return s },
		func(s trace) trace { s[agent].UnreadCount = 7; return s },
	},
	rules.UsageRepeated: {
		func(s trace) trace { return append(s, reportedAgain(s, 0)) },
		func(s trace) trace { return append(s, reportedAgain(s, second/20)) },
	},
	rules.Sampled: {
		func(s trace) trace { s[agent].Sampling = 1 << 31; return s },
		func(s trace) trace { return append(s, facts.Span{ID: pcommon.SpanID{9}, Sampling: 1 << 31}) },
	},
	rules.OutlivesAgent: {
		func(s trace) trace { s[tool].End = s[agent].End + second; return s },
		func(s trace) trace { s[tool].End = s[agent].End + second/20; return s },
	},
	rules.SpanUnfinished: {
		func(s trace) trace { s[tool].End = 0; return s },
		func(s trace) trace { snapshot := s[tool]; snapshot.End = 0; return append(s, snapshot) },
	},
	rules.ParentMissing: {
		func(s trace) trace { return s[ask:] },
		func(s trace) trace { s[agent].Parent = pcommon.SpanID{7}; return s },
	},
	rules.CallWithoutSpan: {
		func(s trace) trace { return trace{s[agent], s[ask], s[answer]} },
		func(s trace) trace { s[ask].Requests[0].Optional = true; return trace{s[agent], s[ask], s[answer]} },
	},
	rules.CallUnresolved: {
		func(s trace) trace { return s[:tool] },
		func(s trace) trace {
			s[ask].Answers = []facts.Answer{{ID: "c1", Outcome: facts.Rejected}}
			return s[:tool]
		},
	},
	rules.CallIDMissing: {
		func(s trace) trace { s[tool].CallID = ""; return s },
		func(s trace) trace { s[ask].Requests[0].ID = ""; return s },
	},
	rules.CallIDReused: {
		func(s trace) trace { s[tool].Traits |= facts.Failed; return append(s, again(s, tool)) },
		func(s trace) trace { inner := again(s, tool); inner.Parent = s[tool].ID; return append(s, inner) },
	},
	rules.CallUnanchored: {
		func(s trace) trace { s[tool].Parent = s[agent].ID; return s },
		func(s trace) trace { s[tool].Parent, s[ask].Requests = s[agent].ID, nil; return s },
	},
	rules.OutcomeInvalid: {
		func(s trace) trace { s[tool].BadOutcome = "done"; return s },
		func(s trace) trace { s[tool].Outcome, s[tool].Traits = facts.Rejected, facts.OutcomeDeclared; return s },
	},
	rules.UsageOnTool: {
		func(s trace) trace { s[tool].Usage = s[ask].Usage; return s },
		func(s trace) trace { inner := again(s, answer); inner.Parent = s[tool].ID; return append(s, inner) },
	},
	rules.UsageDuplicated: {
		func(s trace) trace { inner := again(s, answer); inner.Parent = s[answer].ID; return append(s, inner) },
		func(s trace) trace { other := again(s, answer); other.Start++; return append(s, other) },
	},
	rules.UsageExcludesCache: {
		func(s trace) trace { s[ask].Usage[usage.CacheRead] = 500; return s },
		func(s trace) trace { s[ask].Usage[usage.CacheRead] = 5; return s },
	},
	rules.UsageMissing: {
		func(s trace) trace { s[ask].Usage = usage.Tokens{}; return s },
		func(s trace) trace { s[ask].Usage, s[ask].Traits = usage.Tokens{}, facts.Failed; return s },
	},
	rules.UsageUncertain: {
		func(s trace) trace { s[ask].Doubt = facts.MayOmitCache; return s },
		func(s trace) trace {
			inner := again(s, ask)
			inner.Parent, s[ask].Doubt = s[ask].ID, facts.MayOmitCache
			return append(s, inner)
		},
	},
	rules.SpanUnread: {
		func(s trace) trace {
			s[answer].Role, s[answer].Usage, s[answer].Traits = facts.Other, usage.Tokens{}, facts.LooksLikeModel
			return s
		},
		func(s trace) trace {
			wrapper := again(s, answer)
			wrapper.Role, wrapper.Usage, wrapper.Traits, s[answer].Parent = facts.Other, usage.Tokens{}, facts.LooksLikeModel, wrapper.ID
			return append(s, wrapper)
		},
	},
	rules.UsageInvalid: {
		func(s trace) trace { s[ask].BadCount = "gen_ai.usage.input_tokens"; return s },
		func(s trace) trace { s[ask].Usage[usage.Output] = 0; return s },
	},
	rules.AgentUsageLow: {
		func(s trace) trace { s[agent].Usage = s[answer].Usage; return s },
		func(s trace) trace { s[agent].Usage = usage.Tokens{}; return s },
	},
	rules.AgentUsageHigh: {
		func(s trace) trace { s[agent].Usage[usage.Input] = 900; return s },
		func(s trace) trace { return s[:ask] },
	},
}

func check(spans trace, known model.Completeness) (names []string) {
	t := new(model.Builder).Build(pcommon.TraceID{1}, spans, 0, known, model.Options{Tolerance: 100 * time.Millisecond})
	contract := rules.Contract{Closure: rules.Optimistic, ToolAnchor: rules.Definition, ToolRetries: rules.LogicalCall, UsageRollup: rules.Move}
	for _, f := range rules.Check(t, contract) {
		names = append(names, f.Rule.Name)
	}
	return names
}

func TestEachRule(t *testing.T) {
	assert.Empty(t, check(healthy(), model.Completeness{}))
	for _, rule := range rules.All {
		t.Run(rule.Name, func(t *testing.T) {
			test, exists := cases[rule]
			require.True(t, exists, "each rule needs a case")
			assert.Contains(t, check(test.broken(healthy()), model.Completeness{}), rule.Name)
			assert.NotContains(t, check(test.innocent(healthy()), model.Completeness{}), rule.Name)
			assert.Contains(t, check(test.broken(healthy()), model.Completeness{Incomplete: facts.ByMaxAge}), rule.Name, "with its history whole")
			if rule.NeedsHistory {
				assert.NotContains(t, check(test.broken(healthy()), model.Completeness{Partial: true, HistoryLost: true}), rule.Name)
			}
			if rule.Absence {
				assert.NotContains(t, check(test.broken(healthy()), model.Completeness{Incomplete: facts.ByMaxAge, Partial: true}), rule.Name)
			}
		})
	}
}
