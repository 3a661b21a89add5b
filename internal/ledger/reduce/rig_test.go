package reduce_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
)

// rig reduces the records of what it is sent.
type rig struct{ *ledgertest.Rig }

func newRig(t testing.TB) rig { return rig{ledgertest.NewRig(t)} }

func (r rig) send(parts ...agenttest.Spans) rig { return rig{r.Send(parts...)} }

func (r rig) reduce() reduce.Reduction {
	byKey := map[record.Key][]*record.Record{}
	for _, row := range r.Records {
		byKey[row.Key()] = append(byKey[row.Key()], row)
	}
	var rebuilder reduce.Rebuilder
	var sightings []reduce.Sighting
	for _, records := range byKey {
		sightings = append(sightings, rebuilder.See(reduce.Tidy(records)).Sightings...)
	}
	return reduce.Join(sightings, reduce.Crowds{})
}

// bill is the tokens of each team, and how many requests are doubtful.
type bill struct {
	teams    map[string]agenttest.Tokens
	doubtful int
}

func (r rig) bill() bill {
	b := bill{teams: map[string]agenttest.Tokens{}}
	for _, request := range r.reduce().Requests {
		team := request.Dimensions.Get("team")
		tokens := agenttest.Tokens{Input: request.Tokens[usage.Input], Output: request.Tokens[usage.Output]}
		tokens.Add(b.teams[team])
		if b.teams[team] = tokens; request.Doubts != 0 {
			b.doubtful++
		}
	}
	return b
}

func (b bill) total() (sum agenttest.Tokens) {
	for _, tokens := range b.teams {
		sum.Add(tokens)
	}
	return sum
}

func (r rig) calls() []*reduce.Call {
	return slices.DeleteFunc(r.reduce().Calls, func(c *reduce.Call) bool { return c.OnlyDoubt })
}

// audit returns the calls in order of name, and then of request.
func (r rig) audit() (calls []agenttest.Call) {
	for _, c := range r.calls() {
		calls = append(calls, agenttest.Call{Name: c.Name, Outcome: c.Outcome.String(), Failed: c.Failed, Attempts: int64(c.Attempts)})
	}
	slices.SortStableFunc(calls, func(a, b agenttest.Call) int { return cmp.Compare(a.Name, b.Name) })
	return calls
}
