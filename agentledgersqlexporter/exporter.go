package agentledgersqlexporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

const (
	// connectAtStart bounds the wait for a server at start-up.
	connectAtStart = 5 * time.Second
	pruneEvery     = time.Hour
)

type sqlExporter struct {
	config *Config
	logger *zap.Logger
	db     *sqlstore.DB

	migrated, sawOtherLogs atomic.Bool
	stop                   context.CancelFunc
	pruning                sync.WaitGroup
}

func (e *sqlExporter) start(ctx context.Context, _ component.Host) (err error) {
	if e.db, err = sqlstore.Open(string(e.config.Datasource)); err != nil {
		return fmt.Errorf("datasource: %w", err)
	}
	attempt, cancel := context.WithTimeout(ctx, connectAtStart)
	defer cancel()
	if !e.db.IsRemote() {
		attempt = ctx
	}
	// A gateway must start, and take spans, while its database is away or its disk is full.
	switch err := e.migrate(attempt); {
	case errors.Is(err, sqlstore.ErrNewer):
		return fmt.Errorf("%s: %w", sqlstore.Name(string(e.config.Datasource)), err)
	case sqlstore.IsUnusable(err):
		return fmt.Errorf("%s must be a SQLite file, or a new name, in a directory that exists and may be written: %w", string(e.config.Datasource), err)
	case err != nil:
		e.logger.Warn("Cannot reach the ledger; records are refused until that works", zap.Error(err))
	}
	if e.config.Retention > 0 {
		ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
		e.pruning.Go(func() { e.prune(ctx) })
	}
	return nil
}

func (e *sqlExporter) migrate(ctx context.Context) error {
	if e.migrated.Load() {
		return nil
	}
	err := e.db.Migrate(ctx)
	e.migrated.Store(err == nil)
	return err
}

// push never returns a permanent error, since whoever gave up would lose part of a bill.
func (e *sqlExporter) push(ctx context.Context, logs plog.Logs) error {
	records := slices.Collect(record.Records(logs))
	if len(records) < logs.LogRecordCount() && !e.sawOtherLogs.Swap(true) {
		e.logger.Warn("Logs that are not ledger records are not stored; put the agent_ledger connector before this exporter")
	}
	if len(records) == 0 {
		return nil
	}
	err := e.migrate(ctx)
	if err == nil {
		err = e.db.Write(ctx, records)
	}
	if err != nil {
		e.migrated.Store(false) // The database may come back empty.
		return fmt.Errorf("cannot write the ledger: %w", err)
	}
	return nil
}

func (e *sqlExporter) prune(ctx context.Context) {
	for ticks := time.Tick(pruneEvery); ; {
		var deleted int64
		err := e.migrate(ctx)
		if before := time.Now().Add(-e.config.Retention); err == nil && before.Unix() > 0 {
			deleted, err = e.db.Prune(ctx, pcommon.NewTimestampFromTime(before))
		}
		if deleted > 0 {
			e.logger.Info("Deleted records that are past retention", zap.Int64("records", deleted))
		}
		if err != nil && ctx.Err() == nil {
			e.logger.Warn("Cannot delete records that are past retention; will try again", zap.Error(err))
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (e *sqlExporter) shutdown(context.Context) error {
	if e.stop != nil {
		e.stop()
		e.pruning.Wait()
	}
	if e.db == nil {
		return nil
	}
	return e.db.Close()
}
