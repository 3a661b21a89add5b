package settle

import (
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
)

// search finds the stored sightings that new ones can bear on, however indirectly.
type search struct {
	*planner
	// read has the ids of the traces that have been looked for, and is false for those that retention has deleted.
	read      map[int64]bool
	isChanged map[int64]bool
	// waiting has the sightings of those traces under each of their keys, until they are reached.
	waiting map[uint64][]*neighbour
	// holders has the unchanged traces with each Far key that has been looked up.
	holders map[uint64][]int64
	crowded map[uint64]bool
}

type neighbour struct {
	reduce.Sighting
	reached bool
}

// searchNeighbours adds them to the reached sightings, and returns the keys that too many stored traces have.
func (pl *planner) searchNeighbours() (crowded map[uint64]bool) {
	s := search{
		planner: pl, read: map[int64]bool{}, isChanged: map[int64]bool{},
		waiting: map[uint64][]*neighbour{}, holders: map[uint64][]int64{}, crowded: map[uint64]bool{},
	}
	for _, t := range pl.changed {
		s.isChanged[t.ID] = true
	}
	for frontier := slices.Concat(pl.gone, pl.reached); len(frontier) > 0 && pl.tx.Err() == nil; {
		s.readTraces(s.candidates(frontier))
		frontier = s.follow(frontier)
		pl.reached = append(pl.reached, frontier...)
	}
	return s.crowded
}

// candidates returns the ids of the traces that have a key of one of the sightings.
func (s *search) candidates(sightings []reduce.Sighting) (ids []int64) {
	// sides has the one side that all with a key are on, or 0.
	sides, crowds := map[minuteKey]uint32{}, map[uint64]int{}
	minutes := map[int64]bool{}
	var room [16]reduce.Key
	for _, sighting := range sightings {
		for _, key := range sighting.AppendKeys(room[:0]) {
			if _, known := s.holders[key.Hash]; key.Reach == reduce.Far && !known {
				crowds[key.Hash] = key.Crowd
			}
			if key.Reach != reduce.Near {
				continue
			}
			for during := range minutesOf(sighting, key) {
				if side, known := sides[during]; !known {
					sides[during], minutes[during.minute] = key.Side, true
				} else if side != key.Side {
					sides[during] = 0
				}
			}
		}
	}
	for minute, posting := range s.tx.Postings(slices.Collect(maps.Keys(minutes))) {
		if side, wanted := sides[minuteKey{minute, posting.Hash}]; wanted && (side == 0 || side != posting.Side) {
			ids = append(ids, posting.Trace)
		}
	}
	for hash, holders := range s.tx.FarKeys(slices.Collect(maps.Keys(crowds)), reduce.MaxCrowd+len(s.isChanged)+1) {
		holders = slices.DeleteFunc(holders, func(id int64) bool { return s.isChanged[id] })
		if len(holders) > crowds[hash] {
			s.crowded[hash], holders = true, nil
		}
		s.holders[hash] = holders
		ids = append(ids, holders...)
	}
	return ids
}

func (s *search) readTraces(ids []int64) {
	ids = slices.DeleteFunc(ids, func(id int64) bool {
		_, known := s.read[id]
		if !known {
			s.read[id] = s.isChanged[id]
		}
		return known || s.isChanged[id]
	})
	if len(ids) == 0 {
		return
	}
	var room [16]reduce.Key
	for _, stored := range s.tx.TracesByID(ids) {
		s.read[stored.ID] = true
		for _, sighting := range s.rebuilder.See(reduce.Tidy(stored.Records)).Sightings {
			n := &neighbour{Sighting: sighting}
			for _, key := range sighting.AppendKeys(room[:0]) {
				s.waiting[key.Hash] = append(s.waiting[key.Hash], n)
			}
		}
		stored.Records = nil
		s.traces[stored.Key] = &trace{Trace: *stored}
	}
}

// follow returns the waiting sightings that these bear on.
func (s *search) follow(sightings []reduce.Sighting) (reached []reduce.Sighting) {
	if len(s.read) == 0 {
		return nil
	}
	isDeleted := func(id int64) bool { return !s.read[id] }
	var room [16]reduce.Key
	for _, sighting := range sightings {
		_, isRequest := sighting.(*reduce.Request)
		for _, key := range sighting.AppendKeys(room[:0]) {
			if (key.Proves || isRequest) && slices.ContainsFunc(s.holders[key.Hash], isDeleted) {
				sighting.Base().Doubts |= doubt.Retention
			}
			if s.crowded[key.Hash] || len(s.waiting[key.Hash]) == 0 {
				continue
			}
			s.waiting[key.Hash] = slices.DeleteFunc(s.waiting[key.Hash], func(n *neighbour) bool {
				if !n.reached && reduce.Bears(sighting, n.Sighting, key) {
					n.reached = true
					reached = append(reached, n.Sighting)
				}
				return n.reached
			})
		}
	}
	return reached
}
