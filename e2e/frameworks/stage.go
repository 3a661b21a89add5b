package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/mockmodel"
)

// take is what happened while one scenario was played.
type take struct {
	scenario
	began      time.Time
	served     mockmodel.Served
	executions map[[2]string]int // By tool and argument.
	raised     string
}

// stage hands scenarios to an agent one after another, since a framework takes far longer to load than to run.
type stage struct {
	model   mockmodel.Model
	mu      sync.Mutex
	waiting []scenario
	current *take
	done    []*take
}

func (s *stage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.URL.Path == "/stage/next":
		s.next(w)
	case s.current == nil:
		http.Error(w, "no scenario is being played", http.StatusBadRequest)
	case r.URL.Path == "/stage/ran":
		s.current.executions[[2]string{r.FormValue("tool"), r.FormValue("value")}]++
	case r.URL.Path == "/stage/raised":
		s.current.raised = r.FormValue("error")
	default:
		s.model.ServeHTTP(w, r)
	}
}

// next ends a scenario and begins another. After the last, the response is empty.
func (s *stage) next(w http.ResponseWriter) {
	if s.current != nil {
		s.current.served = s.model.Served()
		s.done, s.current = append(s.done, s.current), nil
	}
	if len(s.waiting) == 0 {
		return
	}
	s.current = &take{scenario: s.waiting[0], began: time.Now(), executions: map[[2]string]int{}}
	s.waiting = s.waiting[1:]
	s.model.Play(s.current.script(len(s.done) + 1))
	_ = json.NewEncoder(w).Encode(s.current.cue) // An agent that misses its cue fails its run.
}

// truth returns the counters, or says how the agent left the script, in which case they prove nothing.
func (t *take) truth() (catalog.Truth, error) {
	requests := len(t.served.APIs)
	truth := catalog.Truth{Scenario: t.name, Wire: slices.Compact(slices.Clone(t.served.APIs)), ModelCalls: requests, Usage: t.served.Usage}
	switch {
	case t.raised != "" && !t.faulty:
		return truth, fmt.Errorf("the agent raised %s", t.raised)
	case requests != len(t.turns) && !t.faulty:
		return truth, fmt.Errorf("the agent made %d requests, not %d", requests, len(t.turns))
	case !slices.Equal(truth.Wire, []mockmodel.API{t.API}):
		return truth, fmt.Errorf("the agent spoke %v, not %s", truth.Wire, t.API)
	case t.Stream && t.served.Streamed != requests:
		return truth, fmt.Errorf("the agent streamed %d of %d requests", t.served.Streamed, requests)
	}
	for _, call := range t.served.Calls {
		outcome, executions := t.outcomeOf(call.Call), t.executions[[2]string{call.Name, call.Value}]
		// These two are the framework's own. That they ran shows in the script having been played to its end.
		if call.Name == subagentTool || call.Name == mockmodel.FinalAnswer {
			executions = 1
		}
		if mustRun := outcome != catalog.Rejected && outcome != catalog.NeverRun; mustRun != (executions > 0) {
			return truth, fmt.Errorf("%s ran %d times, though it is to be %s", call.Name, executions, outcome)
		}
		truth.ToolCalls = append(truth.ToolCalls, catalog.ToolCall{ID: call.ID, Name: call.SentName, Executions: executions, Outcome: outcome})
	}
	return truth, nil
}
