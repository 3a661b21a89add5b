package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/mockmodel"
)

// cue is what an agent is told of a scenario.
type cue struct {
	API      mockmodel.API `json:"api"`
	Model    string        `json:"model"`
	Tool     string        `json:"tool"`
	Stream   bool          `json:"stream"`
	Fails    bool          `json:"fails"`
	Approval string        `json:"approval"`
	Subagent bool          `json:"subagent"`
	Cancel   bool          `json:"cancel"`
}

// step is a call that the model asks for, and what must become of it.
type step struct {
	tool, value string
	outcome     catalog.Outcome
}

type scenario struct {
	name string
	cue
	// turns has the calls of each reply. One with none is an agent's answer.
	turns             [][]step
	cached, reasoning bool
	hidesContent      bool
	// faulty means that the run may throw, and that an error may rightly be found in it.
	faulty bool
}

const subagentTool = "researcher"

var (
	paris   = step{"get_weather", "Paris", catalog.Executed}
	oneCall = [][]step{{paris}, nil}
)

var scenarios = []scenario{
	{name: "plain", turns: oneCall},
	{name: "parallel", turns: [][]step{{paris, {"get_weather", "Rome", catalog.Executed}}, nil}},
	{name: "cached", turns: oneCall, cached: true},
	{name: "reasoning", turns: oneCall, reasoning: true},
	{name: "streaming", turns: oneCall, cue: cue{Stream: true}, cached: true, reasoning: true},
	{name: "retry", turns: [][]step{{{"get_weather", "Atlantis", catalog.Failed}}, {paris}, nil}, cue: cue{Fails: true}},
	{name: "never_executed", turns: [][]step{{{"no_such_tool", "", catalog.NeverRun}}, nil}, faulty: true},
	{name: "approval_granted", turns: [][]step{{{"delete_record", "r1", catalog.Executed}}, nil}, cue: cue{Tool: "delete_record", Approval: "granted"}},
	{name: "approval_denied", turns: [][]step{{{"delete_record", "r1", catalog.Rejected}}, nil}, cue: cue{Tool: "delete_record", Approval: "denied"}},
	{name: "subagent", turns: [][]step{{{subagentTool, "Weather?", catalog.Executed}}, {paris}, nil, nil}, cue: cue{Subagent: true}},
	{name: "cancelled", turns: [][]step{{{"slow_job", "j1", catalog.Cancelled}}}, cue: cue{Tool: "slow_job", Cancel: true}, faulty: true},
	{name: "nocontent", turns: oneCall, hidesContent: true},
}

// The names are real, because frameworks decide by them what a model can do.
var models = map[mockmodel.API]string{
	mockmodel.Chat:      "gpt-4.1-mini",
	mockmodel.Responses: "gpt-4.1-mini",
	mockmodel.Anthropic: "claude-sonnet-4-5",
	mockmodel.Gemini:    "gemini-2.5-flash",
	mockmodel.Bedrock:   "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
}

// usages has the counts of each turn. The first turn's cache and reasoning are smaller than the rest of their
// wholes and the second's are larger, so size gives away a convention on one span only.
var usages = []mockmodel.Usage{
	{Input: 101, Output: 7, CacheRead: 20, CacheWrite: 25, Reasoning: 2},
	{Input: 211, Output: 17, CacheRead: 200, Reasoning: 14},
	{Input: 431, Output: 37},
	{Input: 863, Output: 79},
}

// scenariosOf returns the scenarios that a set-up plays.
func scenariosOf(setup catalog.Setup) (all []scenario, err error) {
	for _, s := range scenarios {
		if !slices.Contains(setup.Without, s.name) {
			all = append(all, s.on(setup.API, s.name))
		}
	}
	for _, name := range setup.Also {
		base, api, _ := strings.Cut(name, "_")
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == base })
		if i < 0 || models[mockmodel.API(api)] == "" {
			return nil, fmt.Errorf("%q is not a scenario and an API", name)
		}
		all = append(all, scenarios[i].on(mockmodel.API(api), name))
	}
	return all, nil
}

func (s scenario) on(api mockmodel.API, name string) scenario {
	s.name, s.API, s.Model = name, api, models[api]
	if s.Tool == "" {
		s.Tool = paris.tool
	}
	return s
}

// script returns the model's part. Call ids are unique to the nth scenario of a run.
func (s scenario) script(n int) (turns []mockmodel.Turn) {
	for i, steps := range s.turns {
		turn := mockmodel.Turn{Usage: usages[i]}
		if !s.cached {
			turn.Usage.CacheRead, turn.Usage.CacheWrite = 0, 0
		}
		if !s.reasoning {
			turn.Usage.Reasoning = 0
		}
		for j, step := range steps {
			turn.Calls = append(turn.Calls, mockmodel.Call{ID: fmt.Sprintf("call_%d_%d%c", n, i+1, 'a'+j), Name: step.tool, Value: step.value})
		}
		turns = append(turns, turn)
	}
	return turns
}

// outcomeOf returns what must become of a call. One that is not in the script is a final answer.
func (s scenario) outcomeOf(call mockmodel.Call) catalog.Outcome {
	for _, step := range slices.Concat(s.turns...) {
		if step.tool == call.Name && step.value == call.Value {
			return step.outcome
		}
	}
	return catalog.Executed
}
