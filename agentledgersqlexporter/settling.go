package agentledgersqlexporter

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

const (
	// settleEvery is well within the minute that users are promised, and lets many records share one transaction.
	settleEvery = 5 * time.Second
	pruneEvery  = time.Hour
	// stepTimeout ends a step whose server has gone without a word. The largest real ones take seconds.
	stepTimeout = 10 * time.Minute
	// shutdownTimeout bounds the last settling. What is left is settled after the next start, and answers include it meanwhile.
	shutdownTimeout = 2 * time.Second
)

// keepSettled settles and prunes until the context ends.
func (e *sqlExporter) keepSettled(ctx context.Context) {
	var pruned time.Time
	var complained bool
	for {
		err := e.settle(ctx)
		if err == nil && time.Since(pruned) >= pruneEvery {
			if err = e.prune(ctx); err == nil {
				pruned = time.Now()
			}
		}
		// Another gateway that got there first will go on, and a failure to write is told of where it happens.
		failed := err != nil && !errors.Is(err, sqlstore.ErrRaced) && ctx.Err() == nil && e.migrated.Load()
		if failed && !complained {
			e.logger.Warn("Cannot settle or prune the ledger, so its SQL views lag; will try again", zap.Error(err))
		}
		complained = failed
		select {
		// Gateways that started together would otherwise keep meeting.
		case <-time.After(settleEvery/2 + rand.N(settleEvery)):
		case <-ctx.Done():
			return
		}
	}
}

func (e *sqlExporter) settle(ctx context.Context) error {
	for more := true; more; {
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		done, err := e.step(step)
		if cancel(); err != nil {
			return err
		}
		more = done.More
	}
	return nil
}

func (e *sqlExporter) step(ctx context.Context) (settle.Progress, error) {
	if !e.migrated.Load() {
		err := e.migrate(ctx)
		if e.report(err); err != nil {
			return settle.Progress{}, err
		}
	}
	return e.ledger.Step(ctx)
}

func (e *sqlExporter) prune(ctx context.Context) error {
	deleted, err := e.ledger.Prune(ctx, time.Now(), e.config.Retention)
	if deleted > 0 {
		e.logger.Info("Deleted traces that are past retention; their daily totals stay", zap.Int("traces", deleted))
	}
	return err
}

func (e *sqlExporter) settleAtShutdown(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, shutdownTimeout)
	defer cancel()
	if err := e.settle(ctx); err != nil {
		e.logger.Debug("Some records are left unsettled", zap.Error(err))
	}
}
