package agentcontractprocessor

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/delivery"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/store"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// tick is how often deadlines are looked at. What falls due within one leaves together.
const tick = 100 * time.Millisecond

// contractProcessor owns the flow: intake → buffer → judge → outbox.
type contractProcessor struct {
	id        component.ID
	config    *Config
	logger    *zap.Logger
	telemetry *telemetry
	policy    *judge.Policy
	tenants   tenant.Keys

	buffer *traceBuffer
	outbox *delivery.Outbox
	// store is nil without storage.
	store   *store.Store
	intakes sync.Pool

	// admitting is read-locked by each request, so that Shutdown can wait for those in progress.
	admitting sync.RWMutex
	stopped   bool
	stop      chan struct{}
	workers   sync.WaitGroup
}

func newProcessor(set processor.Settings, config *Config, next consumer.Traces) (*contractProcessor, error) {
	policy, err := judge.Compile(config.Settings)
	if err != nil {
		return nil, err
	}
	p := &contractProcessor{
		id: set.ID, config: config, logger: set.Logger, policy: policy,
		tenants: tenant.NewKeys(config.MetadataKeys), buffer: newTraceBuffer(config), stop: make(chan struct{}),
	}
	p.intakes.New = func() any { return new(intake) }
	p.outbox = delivery.NewOutbox(delivery.Settings{
		Next: next, Retry: config.RetryOnFailure, Logger: set.Logger,
		OnFate:    func(fate delivery.Fate, spans int) { p.telemetry.delivered(fate, spans) },
		OnBacklog: p.buffer.addBacklog,
	})
	p.telemetry, err = newTelemetry(set, p.buffer, p.outbox)
	return p, err
}

func (*contractProcessor) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: true}
}

func (p *contractProcessor) Start(ctx context.Context, host component.Host) error {
	p.buffer.forgetBefore(time.Now())
	if p.config.Storage != nil {
		if err := p.openStorage(ctx, host); err != nil {
			return fmt.Errorf("storage %q: %w", p.config.Storage, err)
		}
	}
	p.workers.Go(p.keepTime)
	// A worker also waits for the next consumer, so there are more than cores.
	for range 2 * runtime.GOMAXPROCS(0) {
		p.workers.Go(p.work)
	}
	return nil
}

func (p *contractProcessor) keepTime() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.buffer.advance(time.Now())
		case <-p.stop:
			return
		}
	}
}

func (p *contractProcessor) work() {
	r := newReleaser(p)
	for {
		select {
		case <-p.buffer.wake:
			r.releaseDue()
		case <-p.stop:
			// Each worker finishes by looking again, so none leaves a trace behind that waited for it.
			r.releaseDue()
			return
		}
	}
}

// Shutdown delivers what it can within shutdown_timeout. With storage, traces
// that are still waiting stay stored, so that a restart does not cut them short.
func (p *contractProcessor) Shutdown(ctx context.Context) error {
	p.admitting.Lock()
	again := p.stopped
	p.stopped = true
	p.admitting.Unlock()
	if again {
		return nil
	}
	defer p.telemetry.Shutdown()

	deadline, cancel := context.WithTimeout(ctx, p.config.ShutdownTimeout)
	defer cancel()
	p.outbox.Close(deadline, func() {
		if p.store == nil {
			p.buffer.releaseAll()
		}
		close(p.stop)
		p.workers.Wait()
	})

	_, waiting := p.buffer.usage()
	left := waiting + p.outbox.Spans()
	if p.store != nil {
		p.logger.Info("Spans stay in storage until the next start", zap.Int("spans", left))
		return p.store.Close(context.WithoutCancel(ctx))
	}
	if left > 0 {
		// An error from here would turn a reload into an exit.
		p.telemetry.removed(removedAtShutdown, left)
		p.logger.Error("Spans were lost: the next component did not take them within shutdown_timeout, and there is no storage", zap.Int("spans", left))
	}
	return nil
}
