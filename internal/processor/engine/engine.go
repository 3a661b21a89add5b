// Package engine is the processor's loop: admit a request, take the traces that
// are due, judge them, and deliver. It alone knows the buffer, the history, the
// budget, the store and the outbox, and it has the one lock around the first three.
package engine

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/buffer"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/delivery"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/memlimit"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/rebalance"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/spanstore"
)

// Tick is how often deadlines are looked at. What falls due within one leaves together.
const Tick = 100 * time.Millisecond

// Window says how long a trace waits.
type Window = buffer.Window

// Limits bound the buffer, the history and the memory limit.
type Limits struct {
	Window         Window
	HistoryTTL     time.Duration
	Bytes, Tenants int
}

// Settings are the processor's configuration, validated.
type Settings struct {
	Limits
	Policy          *judge.Policy
	MetadataKeys    tenant.Keys
	Retry           configretry.BackOffConfig
	ShutdownTimeout time.Duration
	DrainOnShutdown bool
	WarnAbove       Spending
	// Storage is nil if spans are kept in memory only.
	Storage *component.ID
}

// Engine must be shut down, whether or not it was started.
type Engine struct {
	settings  Settings
	id        component.ID
	logger    *zap.Logger
	telemetry *telemetry
	status    status
	unread    unreadLog

	outbox *delivery.Outbox
	// store is nil without storage.
	store   *spanstore.Store
	intakes sync.Pool

	// admitting is read-locked by each request, so that Shutdown can wait for those in progress.
	admitting sync.RWMutex
	stopped   bool
	stop      chan struct{}
	// wake has a value when a worker should look for traces that are due.
	wake    chan struct{}
	workers sync.WaitGroup

	// mu guards all that follows. It is never held during I/O, judging or compression.
	mu         sync.Mutex
	buffer     *buffer.Buffer
	history    *history.Cache
	memory     *memlimit.Limiter
	rebalances *rebalance.Tracker
	// room, if requests wait for it, is closed when memory is freed.
	room chan struct{}
	// started is when we started, if an earlier run may have released spans that we know nothing of.
	started pcommon.Timestamp
}

// New returns an engine that delivers to next.
func New(set processor.Settings, settings Settings, next consumer.Traces) (*Engine, error) {
	b := memlimit.New(settings.Bytes, settings.Tenants)
	e := &Engine{
		settings: settings, id: set.ID, logger: set.Logger, stop: make(chan struct{}), wake: make(chan struct{}, 1),
		memory: b, buffer: buffer.New(settings.Window, b.IsTooLarge),
		history: history.NewCache(history.Limits{TTL: settings.HistoryTTL, TraceBytes: b.MaxTraceHistory(), NonGenAIBytes: b.MaxNonGenAIHistory()}),
	}
	e.trackRebalances(rebalance.State{})
	e.intakes.New = func() any { return &intake{judge: judge.New(settings.Policy)} }
	e.outbox = delivery.NewOutbox(delivery.Settings{
		Next: next, Retry: settings.Retry, Logger: set.Logger, UncompressedBytes: b.UncompressedOutput(),
		OnResult:  func(result delivery.Result, spans int) { e.telemetry.delivered(result, spans) },
		OnBacklog: e.chargeBacklog,
	})
	var err error
	e.telemetry, err = newTelemetry(set, e)
	return e, err
}

// Start reads storage back, and starts the workers.
func (e *Engine) Start(ctx context.Context, host component.Host) error {
	started, whole := pcommon.NewTimestampFromTime(time.Now()), false
	if e.settings.Storage != nil {
		var err error
		if whole, err = e.openStorage(ctx, host); err != nil {
			return fmt.Errorf("storage %q: %w", e.settings.Storage, err)
		}
	}
	if !whole {
		e.started = started
	}
	e.workers.Go(func() { e.keepTime(host) })
	// A worker also waits for storage, so there are more than cores.
	for range 2 * runtime.GOMAXPROCS(0) {
		e.workers.Go(newWorker(e).run)
	}
	return nil
}

func (e *Engine) keepTime(host component.Host) {
	ticker := time.NewTicker(Tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			now := time.Now()
			e.mu.Lock()
			e.history.Expire(now)
			e.rebalances.Poll(now)
			if e.buffer.NextDue(now) != nil || e.buffer.NextIdle(now) != nil {
				e.wakeWorker()
			}
			e.mu.Unlock()
			e.status.report(host, e.outbox.Stall(now))
		case <-e.stop:
			return
		}
	}
}

func (e *Engine) wakeWorker() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Shutdown delivers what it can within shutdown_timeout. With storage, and unless
// drain_on_shutdown is set, traces that are still waiting stay stored, so that a restart does not cut them short.
func (e *Engine) Shutdown(ctx context.Context) error {
	e.admitting.Lock()
	again := e.stopped
	e.stopped = true
	e.admitting.Unlock()
	if again {
		return nil
	}
	defer e.telemetry.Shutdown()

	deadline, cancel := context.WithTimeout(ctx, e.settings.ShutdownTimeout)
	defer cancel()
	e.outbox.Close(deadline, func() {
		if e.store == nil || e.settings.DrainOnShutdown {
			e.mu.Lock()
			e.buffer.Drain(time.Now())
			e.mu.Unlock()
		}
		close(e.stop)
		e.workers.Wait()
	})

	_, waiting := e.usage()
	left := waiting + e.outbox.Spans()
	if e.store != nil {
		e.storePartitions(context.WithoutCancel(ctx))
		e.logger.Info("Spans stay in storage until the next start", zap.Int("spans", left))
		return e.store.Close(context.WithoutCancel(ctx))
	}
	if left > 0 {
		// An error from here would turn a reload into an exit.
		e.telemetry.removed(removedAtShutdown, left)
		e.logger.Error("Spans were lost: the next component did not take them within shutdown_timeout, and there is no storage", zap.Int("spans", left))
	}
	return nil
}
