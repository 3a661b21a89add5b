package settle

import (
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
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
	crowds  reduce.Crowds
	// crowding has the Near keys that the new records turn into a crowd. That undoes the joins of all their holders.
	crowding map[reduce.MinuteKey]bool
	// ofTrace has the waiting sightings of each trace.
	ofTrace map[record.Key][]*neighbour
}

type neighbour struct {
	reduce.Sighting
	reached bool
}

// searchNeighbours adds them to the reached sightings, and returns the keys that too many stored traces have.
func (pl *planner) searchNeighbours() reduce.Crowds {
	s := search{
		planner: pl, read: map[int64]bool{}, isChanged: map[int64]bool{},
		waiting: map[uint64][]*neighbour{}, holders: map[uint64][]int64{},
		crowds: reduce.Crowds{Far: map[uint64]bool{}, Near: map[reduce.MinuteKey]bool{}}, crowding: map[reduce.MinuteKey]bool{},
		ofTrace: map[record.Key][]*neighbour{},
	}
	for _, t := range pl.changed {
		s.isChanged[t.ID] = true
	}
	for frontier := slices.Concat(pl.gone, pl.reached); len(frontier) > 0 && pl.tx.Err() == nil; {
		s.readTraces(append(s.nearCandidates(frontier), s.farCandidates(frontier)...))
		frontier = s.follow(frontier)
		pl.reached = append(pl.reached, frontier...)
	}
	return s.crowds
}

// nearKey is what is known of one key in one minute.
type nearKey struct {
	// side is the one that all the sought sightings with the key are on, or 0.
	side uint32
	// added counts the new traces among them, and last is the latest.
	added  int
	last   record.Key
	stored []sqlstore.Posting
}

// nearCandidates returns the ids of the traces that have a Near key of one of the sightings.
func (s *search) nearCandidates(sightings []reduce.Sighting) (ids []int64) {
	sought, minutes := map[reduce.MinuteKey]*nearKey{}, map[int64]bool{}
	var room [16]reduce.Key
	for _, sighting := range sightings {
		for _, key := range sighting.AppendKeys(room[:0]) {
			if key.Reach != reduce.Near {
				continue
			}
			for minute := range sighting.Base().Minutes {
				n := sought[key.During(minute)]
				if n == nil {
					n = &nearKey{side: key.Side}
					sought[key.During(minute)], minutes[minute] = n, true
				}
				if n.side != key.Side {
					n.side = 0
				}
				if trace := sighting.Base().Key; trace != n.last && s.changes(trace) {
					n.added, n.last = n.added+1, trace
				}
			}
		}
	}
	// Nearly all postings are of other keys, and this tells so far sooner than the map does.
	mayBeSought := make([]bool, 1<<18)
	for key := range sought {
		mayBeSought[key.Hash>>14] = true
	}
	for minute, posting := range s.tx.Postings(slices.Collect(maps.Keys(minutes))) {
		if !mayBeSought[posting.Hash>>14] {
			continue
		}
		if n := sought[reduce.MinuteKey{Minute: minute, Hash: posting.Hash}]; n != nil {
			n.stored = append(n.stored, posting)
		}
	}
	for key, n := range sought {
		if s.noteCrowd(key, n) {
			continue
		}
		for _, posting := range n.stored {
			if n.side == 0 || n.side != posting.Side || s.crowding[key] {
				ids = append(ids, posting.Trace)
			}
		}
	}
	return ids
}

// noteCrowd reports whether the stored holders of a key were a crowd already.
func (s *search) noteCrowd(key reduce.MinuteKey, n *nearKey) bool {
	if len(n.stored)+n.added <= reduce.NearCrowd {
		return false
	}
	var stored reduce.Holders[int64]
	for _, posting := range n.stored {
		stored.Add(posting.Trace, posting.Side)
	}
	if !stored.IsCrowd() {
		// The join counts them all, once they are read.
		s.crowding[key] = true
		return false
	}
	s.crowds.Near[key] = stored.IsMixed || n.side != n.stored[0].Side
	return true
}

// farCandidates is nearCandidates for Far keys.
func (s *search) farCandidates(sightings []reduce.Sighting) (ids []int64) {
	// A changed trace may be among the holders, on both sides.
	sought, margin := map[uint64]sqlstore.FarSearch{}, 2*len(s.isChanged)
	var room [16]reduce.Key
	for _, sighting := range sightings {
		for _, key := range sighting.AppendKeys(room[:0]) {
			if _, known := s.holders[key.Hash]; key.Reach == reduce.Far && !known {
				before, again := sought[key.Hash]
				sought[key.Hash] = sqlstore.FarSearch{Limit: key.Crowd + margin, IfSideless: key.Side != 0 && (!again || before.IfSideless)}
			}
		}
	}
	for hash, holders := range s.tx.FarKeys(sought) {
		isCrowd := holders == nil
		holders = slices.Compact(slices.Sorted(slices.Values(holders)))
		holders = slices.DeleteFunc(holders, func(id int64) bool { return s.isChanged[id] })
		if isCrowd || len(holders) > sought[hash].Limit-margin {
			s.crowds.Far[hash], holders = true, nil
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
			s.ofTrace[stored.Key] = append(s.ofTrace[stored.Key], n)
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
			if s.crowds.Far[key.Hash] || len(s.waiting[key.Hash]) == 0 {
				continue
			}
			isCrowd, isCrowding := s.crowdAround(sighting, key)
			reach := func(n *neighbour) bool {
				if !n.reached && (isCrowding || isCrowd || reduce.Bears(sighting, n.Sighting, key)) {
					n.reached = true
					reached = append(reached, n.Sighting)
				}
				return n.reached
			}
			if trace := sighting.Base().Key; isCrowd {
				s.ofTrace[trace] = slices.DeleteFunc(s.ofTrace[trace], reach)
			} else {
				s.waiting[key.Hash] = slices.DeleteFunc(s.waiting[key.Hash], reach)
			}
		}
	}
	return reached
}

// crowdAround reports whether a Near key is a crowd in all the sighting's minutes, and whether it becomes one in any.
func (s *search) crowdAround(sighting reduce.Sighting, key reduce.Key) (isCrowd, isCrowding bool) {
	if key.Reach != reduce.Near {
		return false, false
	}
	isCrowd = true
	for minute := range sighting.Base().Minutes {
		_, found := s.crowds.Near[key.During(minute)]
		isCrowd, isCrowding = isCrowd && found, isCrowding || s.crowding[key.During(minute)]
	}
	return isCrowd, isCrowding
}
