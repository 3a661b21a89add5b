package memlimit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

const limit = 96_000

var a, b = tenant.Decode("a"), tenant.Decode("b")

func TestRequestsAreAdmittedToThreeQuarters(t *testing.T) {
	budget := New(limit, 2)
	budget.Charge(a, 60_000, 0)
	assert.True(t, budget.Admits(a, 2000, Load{History: 10_000}))
	assert.False(t, budget.Admits(a, 2001, Load{History: 10_000}))
	assert.True(t, New(limit, 1).Admits(a, budget.Reservation(10*limit), Load{}), "a request larger than the budget has its turn")
}

func TestTheLastRoomIsKeptFromATenantThatIsBehind(t *testing.T) {
	budget := New(limit, 2)
	budget.Charge(a, 4000, 60_000)
	assert.False(t, budget.Admits(a, 1, Load{}))
	assert.True(t, budget.Admits(b, 8000, Load{}))
	assert.False(t, budget.HasFlowingTenant())

	budget.Charge(a, 0, -58_000)
	budget.Charge(b, 58_000, 0)
	assert.True(t, budget.IsBehind(a))
	assert.True(t, budget.Admits(a, 1, Load{}), "it is not what fills the buffer")
	assert.True(t, budget.HasFlowingTenant())
}

func TestATenantGivesUpItsPlaceWithItsLastByte(t *testing.T) {
	budget := New(limit, 1)
	budget.Charge(a, 10, 5)
	assert.True(t, budget.HasPlaceFor(a))
	assert.False(t, budget.HasPlaceFor(b))
	budget.Charge(a, -10, -5)
	assert.True(t, budget.HasPlaceFor(b))
}

func TestHistoryGivesWayBeforeTraces(t *testing.T) {
	budget := New(limit, 1)
	budget.Charge(a, 20_000, 0)
	load := Load{History: 37_600}
	assert.Equal(t, 37_600, budget.HistoryTarget(0, load))
	assert.Equal(t, 36_600, budget.HistoryTarget(1000, load))
	assert.Equal(t, limit/5, budget.HistoryTarget(20_000, load))

	load.History = limit / 4
	assert.Zero(t, budget.ToReleaseEarly(13_600, load))
	assert.Equal(t, 1000+limit/32, budget.ToReleaseEarly(14_600, load))
	assert.Zero(t, budget.ToReleaseEarly(14_600, Load{History: limit / 4, Leaving: 500, Uncompressed: 500}))
}

func TestABacklogReleasesNoTraceUntilItWouldRefuseOne(t *testing.T) {
	budget := New(limit, 2)
	budget.Charge(a, 0, 60_000)
	budget.Charge(b, 12_000, 0)
	assert.Zero(t, budget.ToReleaseEarly(0, Load{}))
	assert.Positive(t, budget.ToReleaseEarly(1, Load{}))
}

func TestSpansAreCompressedPastHalf(t *testing.T) {
	budget := New(limit, 1)
	assert.False(t, budget.IsShort(Load{History: limit / 2}))
	assert.True(t, budget.IsShort(Load{History: limit/2 + 1}))
}

func TestJudgingIsBounded(t *testing.T) {
	budget := New(limit, 1)
	assert.False(t, budget.IsTooLarge(1000, 10))
	assert.True(t, budget.IsTooLarge(9000, 1))
	assert.True(t, budget.IsTooLarge(0, 20))
	assert.LessOrEqual(t, JudgingCost(0, 0, budget.MaxTraceHistory()), limit/8)

	assert.False(t, budget.IsFreeing(Load{}))
	assert.True(t, budget.StartJudging(limit), "one trace is always judged")
	assert.True(t, budget.IsFreeing(Load{}))
	assert.False(t, budget.StartJudging(1))
	budget.EndJudging(limit)
	assert.True(t, budget.StartJudging(limit/4))
	assert.False(t, budget.StartJudging(limit/4))
}
