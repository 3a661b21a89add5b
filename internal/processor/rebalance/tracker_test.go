package rebalance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// The engine's tests have each kind of rebalance.

func TestOldPeriodsAreJoinedAndNotForgotten(t *testing.T) {
	start := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	tracker := NewTracker(State{}, time.Second, time.Minute, start)
	divided := func(at time.Time) bool { return tracker.MayHaveDivided(timestamp(at), timestamp(at)) }
	var now time.Time
	for i := range uint64(3 * maxPeriods) {
		now = start.Add(time.Duration(i) * time.Hour)
		tracker.Read(Record{PartitionID: PartitionID{Number: i}, Offset: 1, End: timestamp(now)}, now)
	}
	assert.Len(t, tracker.State().Periods, maxPeriods)
	for at := start; !at.After(now); at = at.Add(time.Hour) {
		assert.True(t, divided(at), at)
	}
	assert.False(t, divided(start.Add(-time.Hour)))
	assert.False(t, divided(now.Add(-30*time.Minute)))
	assert.False(t, divided(now.Add(2*time.Second)))
}

func TestClockThatIsFarAheadDoesNotSilenceTheFuture(t *testing.T) {
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	tracker, later := NewTracker(State{}, time.Second, time.Minute, now), timestamp(now.Add(time.Hour))
	tracker.Read(Record{Offset: 1, End: later}, now)
	assert.False(t, tracker.MayHaveDivided(later, later))
}

func TestRebalanceIsSeenInATopicThatWasMadeAnew(t *testing.T) {
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	tracker := NewTracker(State{Positions: []Position{{Next: 1_000_000}}}, time.Second, time.Minute, now)
	tracker.Read(Record{Offset: 0, End: timestamp(now)}, now)

	// After a restart, another collector turns out to have read some records.
	now = now.Add(time.Hour)
	tracker = NewTracker(*tracker.State(), time.Second, time.Minute, now)
	tracker.Read(Record{Offset: 50, End: timestamp(now)}, now)
	assert.True(t, tracker.MayHaveDivided(timestamp(now), timestamp(now)))
}
