package agentcontractprocessor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/store"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// storedMemoryFactor is how many times max_buffer_mib the stored memories of traces may take.
const storedMemoryFactor = 2

// The kinds of storage fault.
const (
	damagedRecord = "damaged_record"
	writeFailed   = "write_failed"
)

// openStorage reads back what an earlier run left.
func (p *contractProcessor) openStorage(ctx context.Context, host component.Host) error {
	found := host.GetExtensions()[*p.config.Storage]
	if found == nil {
		return errors.New("no such extension; it must be listed under service::extensions")
	}
	provider, stores := found.(storage.Extension)
	if !stores {
		return errors.New("it must be a storage extension, such as file_storage")
	}
	storageClient, err := provider.GetClient(ctx, component.KindProcessor, p.id, "")
	if err != nil {
		return fmt.Errorf("cannot open it; no other collector or pipeline may use it under the id %q: %w", p.id, err)
	}
	p.store = store.New(storageClient, store.Retention{TTL: p.config.Window.LateSpanTTL, Bytes: storedMemoryFactor * p.buffer.limit})

	r := newReleaser(p)
	whole, err := p.store.Recover(ctx, store.Restorer{
		Remember: p.buffer.restoreMemories,
		Hold: func(owner tenant.ID, part pack.Part, serial store.Serial) {
			p.telemetry.accepted(part.Spans)
			p.buffer.commit(reservation{owner: owner}, []pack.Part{part}, serial, time.Now())
			p.buffer.compress(&r.compressor)
		},
		Repeat: r.repeat,
		Skip: func(key string) {
			p.telemetry.storageFault(damagedRecord)
			p.logger.Error("Skipped a damaged record in storage", zap.String("key", key))
		},
	})
	if whole {
		// Nothing that an earlier run accepted is unknown to us.
		p.buffer.forgetBefore(time.Time{})
	}
	return err
}

// storeParts returns the serial of the first part, or 0 without storage.
func (p *contractProcessor) storeParts(ctx context.Context, owner tenant.ID, parts []pack.Part) (store.Serial, *refusal) {
	if p.store == nil {
		return 0, nil
	}
	first, err := p.store.Put(context.WithoutCancel(ctx), owner, parts)
	if err != nil {
		p.noteWrite("Refused a request that could not be stored", err)
		return 0, &refusal{"storage", errors.New("agent_contract: the request could not be stored; try again")}
	}
	return first, nil
}

func (p *contractProcessor) unstoreParts(ctx context.Context, first store.Serial, parts int) {
	if p.store != nil {
		p.noteWrite("Could not delete a refused request from storage", p.store.Undo(context.WithoutCancel(ctx), first, parts))
	}
}

func (p *contractProcessor) journalRelease(release *store.Release) {
	if p.store != nil {
		p.noteWrite("Could not store a release; after a crash its spans would be judged anew", p.store.Journal(context.Background(), release))
	}
}

// afterDelivery returns what must be done once a release's spans have left.
func (p *contractProcessor) afterDelivery(release *store.Release) func() {
	if p.store == nil {
		return func() {}
	}
	release.Lighten()
	return func() {
		p.noteWrite("Could not delete delivered spans from storage; until that works, a restart sends them again", p.store.Finish(context.Background(), release))
	}
}

func (p *contractProcessor) noteWrite(consequence string, err error) {
	if err != nil {
		p.telemetry.storageFault(writeFailed)
		p.logger.Error(consequence, zap.Error(err))
	}
}
