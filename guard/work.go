package guard

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
)

// work is an agent, a model call or a tool call.
type work interface {
	describe() string
	// abandon ends the work's spans now, and reports whether they were open.
	abandon() bool
}

// workSet is a wait group that can name its members, and stop waiting for them.
// The zero value is empty.
type workSet[W comparable] struct {
	mu sync.Mutex // guards all fields
	// members gives each its place in the order of arrival.
	members map[W]uint64
	arrived uint64
	// emptied is closed when the last member leaves.
	emptied chan struct{}
}

func (s *workSet[W]) add(w W) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.members) == 0 {
		s.members, s.emptied = map[W]uint64{}, make(chan struct{})
	}
	s.arrived++
	s.members[w] = s.arrived
}

func (s *workSet[W]) remove(w W) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, member := s.members[w]; !member {
		return
	}
	delete(s.members, w)
	if len(s.members) == 0 {
		close(s.emptied)
	}
}

// list returns the members, oldest first.
func (s *workSet[W]) list() []W {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.members), func(a, b W) int {
		return cmp.Compare(s.members[a], s.members[b])
	})
}

// wait reports whether the set was empty before ctx was done.
func (s *workSet[W]) wait(ctx context.Context) bool {
	for {
		s.mu.Lock()
		empty, emptied := len(s.members) == 0, s.emptied
		s.mu.Unlock()
		if empty {
			return true
		}
		select {
		case <-emptied:
		case <-ctx.Done():
			return false
		}
	}
}
