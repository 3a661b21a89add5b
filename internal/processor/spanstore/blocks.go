package spanstore

import (
	"slices"
	"weak"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
)

// The blocks of a long history are records of their own, so that a release stores only what is new.
// A release names its histories' last blocks, and each block the one before. A block is deleted once nothing names it.

// blockRecord is what the store knows of a block.
type blockRecord struct {
	earlier uint64
	// size is 0 until the record is known to be written.
	size, users int
}

// useBlocks makes the release a user of its histories' blocks, and returns those that have yet to be written. It needs mu.
func (s *Store) useBlocks(release *Release) (unwritten []*history.Block) {
	for i := range release.Traces {
		for _, last := range [...]*history.Block{release.Traces[i].Before.Blocks, release.Traces[i].After.Blocks} {
			var chain []*history.Block
			for b := last; b != nil && (s.blocks[b.Serial] == nil || s.blocks[b.Serial].size == 0); b = b.Earlier {
				chain = append(chain, b)
			}
			for _, b := range slices.Backward(chain) {
				s.register(b)
				if !slices.Contains(unwritten, b) {
					unwritten = append(unwritten, b)
				}
			}
			if last != nil && !slices.Contains(release.blocks, last.Serial) {
				release.blocks = append(release.blocks, last.Serial)
				s.blocks[last.Serial].users++
			}
		}
	}
	return unwritten
}

// register gives a serial to a block that is new, or whose record has been deleted.
func (s *Store) register(b *history.Block) {
	if s.blocks[b.Serial] != nil {
		return
	}
	b.Serial = s.last.Add(1)
	s.blocks[b.Serial] = &blockRecord{earlier: serialOf(b.Earlier)}
	if b.Earlier != nil {
		s.blocks[b.Earlier.Serial].users++
	}
}

func serialOf(b *history.Block) uint64 {
	if b == nil {
		return 0
	}
	return b.Serial
}

// noteWritten counts a block against the limit on histories. It needs mu.
func (s *Store) noteWritten(serial uint64, size int) {
	record := s.blocks[serial]
	record.size, s.historyBytes = size, s.historyBytes+size-record.size
}

// leaveBlocks takes a user from each block, and returns the deletions of those that have none left. It needs mu.
func (s *Store) leaveBlocks(serials []uint64) (operations []*storage.Operation) {
	for _, serial := range serials {
		for record := s.blocks[serial]; record != nil; serial, record = record.earlier, s.blocks[record.earlier] {
			if record.users--; record.users > 0 {
				break
			}
			delete(s.blocks, serial)
			s.historyBytes -= record.size
			operations = append(operations, storage.DeleteOperation(key(blockPrefix, serial)))
		}
	}
	return operations
}

// readBlocks gives a decoded history the blocks that it names. If one is damaged, the history is lost.
func (r *recovery) readBlocks(h *history.History) error {
	var earlier *history.Block
	var chain []storedBlock
	for serial := serialOf(h.Blocks); serial != 0; serial = chain[len(chain)-1].earlier {
		if earlier = r.loaded[serial].Value(); earlier != nil {
			break
		}
		value, err := r.client.Get(r.ctx, key(blockPrefix, serial))
		if err != nil {
			return err
		}
		block, damage := decodeBlock(serial, value)
		if damage != nil {
			if _, told := r.loaded[serial]; !told {
				r.loaded[serial] = weak.Pointer[history.Block]{}
				r.skip(key(blockPrefix, serial))
			}
			*h = h.Shrunk()
			return nil
		}
		chain = append(chain, block)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stored := range slices.Backward(chain) {
		earlier = history.NewBlock(earlier, stored.facts)
		earlier.Serial, r.loaded[stored.serial] = stored.serial, weak.Make(earlier)
		if r.blocks[stored.serial] == nil {
			// Recovery is a user too, since a release that it has yet to read may name the block.
			r.blocks[stored.serial], r.used = &blockRecord{earlier: stored.earlier, users: 1}, append(r.used, stored.serial)
			if stored.earlier != 0 {
				r.blocks[stored.earlier].users++
			}
			r.noteWritten(stored.serial, stored.size)
		}
	}
	h.Blocks = earlier
	return nil
}

// deleteUnusedBlocks ends a recovery. What stays is deleted at the next start.
func (r *recovery) deleteUnusedBlocks(found []uint64) {
	r.mu.Lock()
	r.leaveBlocks(r.used)
	var operations []*storage.Operation
	for _, serial := range found {
		if r.blocks[serial] == nil {
			operations = append(operations, storage.DeleteOperation(key(blockPrefix, serial)))
		}
	}
	r.mu.Unlock()
	if len(operations) > 0 {
		_ = r.client.Batch(r.ctx, operations...)
	}
}
