package engine

import (
	"context"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/buffer"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/memlimit"
)

// maxWaitForRoom is how long a request waits for traces to leave before it is refused.
const maxWaitForRoom = time.Second

// usage returns the bytes that count against the memory limit, and the spans that wait.
func (e *Engine) usage() (bytes, spans int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.memory.Used(e.load()), e.buffer.Spans()
}

func (e *Engine) load() memlimit.Load {
	dueSoon, dueLater := e.buffer.Uncompressed()
	return memlimit.Load{
		History: e.history.Bytes(), Leaving: e.buffer.Leaving(),
		Uncompressed: dueSoon + max(0, dueLater-e.memory.UncompressedDueLater()),
	}
}

// reserve finds room for the parts, and returns its size.
func (e *Engine) reserve(ctx context.Context, owner tenant.ID, parts []pack.Part) (int, *refusal) {
	bytes := 0
	for i := range parts {
		bytes += buffer.Cost(&parts[i])
	}
	bytes = e.memory.Reservation(bytes)
	var patience <-chan time.Time
	for {
		room, refused := e.tryReserve(owner, bytes)
		if room == nil {
			return bytes, refused
		}
		if e.outbox.IsStalled(owner, time.Now()) {
			return 0, errBufferFull
		}
		if patience == nil {
			patience = time.After(maxWaitForRoom)
		}
		select {
		case <-room:
		case <-patience:
			return 0, errBufferFull
		case <-ctx.Done():
			return 0, errBufferFull
		}
	}
}

// tryReserve returns a channel to wait on if there is no room, but soon may be.
func (e *Engine) tryReserve(owner tenant.ID, bytes int) (<-chan struct{}, *refusal) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.memory.HasPlaceFor(owner) {
		return nil, errTooManyTenants
	}
	e.makeRoom(bytes)
	if e.memory.Admits(owner, bytes, e.load()) {
		e.memory.Charge(owner, bytes, 0)
		return nil, nil
	}
	if !e.memory.IsFreeing(e.load()) {
		return nil, errBufferFull
	}
	if e.room == nil {
		e.room = make(chan struct{})
	}
	return e.room, nil
}

// makeRoom takes the memory limit's steps after compression, in the order of their cost: shed history, release early.
func (e *Engine) makeRoom(needed int) {
	e.history.Shed(e.memory.HistoryTarget(needed, e.load()))
	bytes := e.memory.ToReleaseEarly(needed, e.load())
	if bytes == 0 || !e.memory.HasFlowingTenant() {
		return
	}
	// While the workers are behind, an early release would free nothing sooner.
	if overdue := e.buffer.NextDue(time.Now().Add(-2 * Tick)); overdue == nil || overdue.Early != 0 {
		e.buffer.ReleaseLargest(bytes, e.memory.IsBehind)
		e.wakeIfLeaving()
	}
}

func (e *Engine) wakeIfLeaving() {
	if e.buffer.Leaving() > 0 {
		e.wakeWorker()
	}
}

func (e *Engine) announceRoom() {
	if e.room != nil {
		close(e.room)
		e.room = nil
	}
}

func (e *Engine) chargeBacklog(owner tenant.ID, bytes int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.memory.Charge(owner, 0, bytes); bytes < 0 {
		e.announceRoom()
	}
}

// nextToCompress returns nil while there is room and no trace has lain idle.
func (e *Engine) nextToCompress(now time.Time) *buffer.Trace {
	if t := e.buffer.NextIdle(now); t != nil || !e.memory.IsShort(e.load()) {
		return t
	}
	return e.buffer.NextToCompress(e.memory.UncompressedDueSoon(), e.memory.UncompressedDueLater())
}

// compress shrinks waiting traces until the rest may stay as they came.
func (e *Engine) compress(compressor *pack.Compressor) {
	now := time.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	for t := e.nextToCompress(now); t != nil; t = e.nextToCompress(now) {
		e.buffer.CheckOut(t)
		e.mu.Unlock()
		saved := t.Compress(compressor)
		e.mu.Lock()
		saved += t.TrimFacts()
		e.memory.Charge(t.Key.Tenant, -saved, 0)
		e.buffer.CheckIn(t)
		e.wakeIfLeaving()
		e.announceRoom()
	}
}
