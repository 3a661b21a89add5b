// Package rebalance says which traces Kafka may have divided between this
// collector and another. It does no I/O, starts no goroutine and reads no clock.
//
// A rebalance makes every trace in flight suspect, whatever its partition,
// since added partitions move traces out of and into those that stay where they are.
package rebalance

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

const (
	// shutdownWait tells a rebalance from a shutdown, in which the receiver gives up its partitions just before we stop.
	shutdownWait = time.Second
	// newTopicWait is how long after a first start an empty partition is put down to a new topic, and not to its being added.
	newTopicWait = time.Minute
	// maxPeriods is the most that are kept apart. The oldest are joined.
	maxPeriods = 32
)

// Period is a time, on the spans' clocks, in which traces may have been divided.
type Period struct{ From, To pcommon.Timestamp }

// Position is how far a partition has been read.
type Position struct {
	PartitionID
	// Next is the offset after the last that was read, and End the latest end of a span.
	Next uint64
	End  pcommon.Timestamp
}

// State is what must outlast a restart.
type State struct {
	Positions []Position
	// Periods are in order, and do not overlap.
	Periods []Period
}

type partition struct {
	Position
	// assigned is set from the first record of an assignment until it is found to be revoked.
	assigned bool
	revoked  <-chan struct{}
	// deadline, if it is set, is when the partition counts as lost.
	deadline time.Time
}

func (p *partition) isRevoked() bool {
	select {
	case <-p.revoked:
		return p.assigned
	default:
		return false
	}
}

// Tracker is not safe for concurrent use.
type Tracker struct {
	grace, idle   time.Duration
	newTopicUntil time.Time
	partitions    map[PartitionID]*partition
	periods       []Period
}

// NewTracker goes on from the state of an earlier run, which may be empty. Grace is allowed for clocks
// that are ahead and for producers that learn of new partitions later than we do, and idle for a trace's longest silence.
func NewTracker(earlier State, grace, idle time.Duration, now time.Time) *Tracker {
	t := &Tracker{grace: grace, idle: idle, partitions: map[PartitionID]*partition{}, periods: earlier.Periods}
	for _, position := range earlier.Positions {
		// It has until a stored trace could leave for want of its spans.
		t.partitions[position.PartitionID] = &partition{Position: position, deadline: now.Add(idle)}
	}
	if len(earlier.Positions) == 0 {
		t.newTopicUntil = now.Add(newTopicWait)
	}
	return t
}

// Read notes a record.
func (t *Tracker) Read(record Record, now time.Time) {
	p := t.partitions[record.PartitionID]
	known := p != nil
	if !known {
		p = &partition{Position: Position{PartitionID: record.PartitionID}}
		t.partitions[record.PartitionID] = p
	}
	if p.isRevoked() && record.Revoked != p.revoked {
		t.lose(p, now)
	}
	end := min(record.End, timestamp(now))
	// Within an assignment, a jump is records that a filter took, or the marker of a transaction.
	if !p.assigned {
		if record.Offset > p.Next || !known && !now.Before(t.newTopicUntil) {
			// With lag, the partition changed hands long before now by the spans' clocks.
			t.add(end, min(end+pcommon.Timestamp(t.idle), timestamp(now.Add(t.grace))))
			t.addNow(now)
		}
		p.assigned, p.revoked, p.deadline = true, record.Revoked, time.Time{}
	}
	// Offsets start again in a topic that is made anew, so the highest would hide every jump until they had caught up.
	p.Next, p.End = record.Offset+1, max(p.End, end)
}

// Poll finds the partitions that have been lost.
func (t *Tracker) Poll(now time.Time) {
	for _, p := range t.partitions {
		switch {
		case p.deadline.IsZero() && p.isRevoked():
			p.deadline = now.Add(shutdownWait)
		case !p.deadline.IsZero() && !now.Before(p.deadline):
			t.lose(p, now)
		}
	}
}

func (t *Tracker) lose(p *partition, now time.Time) {
	if t.add(p.End, p.End); p.assigned {
		t.addNow(now)
	}
	p.assigned, p.deadline = false, time.Time{}
}

func (t *Tracker) addNow(now time.Time) { t.add(timestamp(now), timestamp(now.Add(t.grace))) }

// add makes the traces suspect that began by last, and were not yet idle at first.
func (t *Tracker) add(first, last pcommon.Timestamp) {
	t.periods = append(t.periods, Period{first - min(first, pcommon.Timestamp(t.idle)), last})
	all := t.periods
	slices.SortFunc(all, func(a, b Period) int { return cmp.Compare(a.From, b.From) })
	t.periods = all[:1]
	for _, next := range all[1:] {
		if previous := &t.periods[len(t.periods)-1]; next.From <= previous.To {
			previous.To = max(previous.To, next.To)
		} else {
			t.periods = append(t.periods, next)
		}
	}
	if len(t.periods) > maxPeriods {
		t.periods[1].From = t.periods[0].From
		t.periods = t.periods[1:]
	}
}

// MayHaveDivided reports whether another collector may have part of a trace with spans from start to end.
func (t *Tracker) MayHaveDivided(start, end pcommon.Timestamp) bool {
	for _, period := range slices.Backward(t.periods) {
		if period.From <= end {
			return start <= period.To
		}
	}
	return false
}

// State returns a copy, or nil if nothing has ever come from Kafka.
func (t *Tracker) State() *State {
	if len(t.partitions) == 0 {
		return nil
	}
	state := &State{Positions: make([]Position, 0, len(t.partitions)), Periods: slices.Clone(t.periods)}
	for _, p := range t.partitions {
		state.Positions = append(state.Positions, p.Position)
	}
	return state
}

func timestamp(at time.Time) pcommon.Timestamp { return pcommon.NewTimestampFromTime(at) }
