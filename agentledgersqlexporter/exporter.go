package agentledgersqlexporter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// connectAtStart bounds the wait for a server at start-up.
const connectAtStart = 5 * time.Second

type sqlExporter struct {
	config *Config
	logger *zap.Logger
	host   component.Host
	db     *sqlstore.DB
	ledger *settle.Ledger

	migrated, sawOtherLogs atomic.Bool
	stop                   context.CancelFunc
	background             sync.WaitGroup

	mu sync.Mutex
	// trouble is the last failure that was told of, until a write succeeds.
	trouble string
}

func (e *sqlExporter) start(ctx context.Context, host component.Host) (err error) {
	datasource := string(e.config.Datasource)
	if e.db, err = sqlstore.Open(datasource, sqlstore.Create); err != nil {
		return fmt.Errorf("datasource: %w", err)
	}
	e.host, e.ledger = host, settle.New(e.db)
	attempt, cancel := context.WithTimeout(ctx, connectAtStart)
	defer cancel()
	if !e.db.IsRemote() {
		attempt = ctx
	}
	// A gateway must start, and take spans, while its database is away or its disk is full.
	switch err := e.migrate(attempt); {
	case errors.Is(err, sqlstore.ErrNewer):
		return fmt.Errorf("%s: %w", sqlstore.Name(datasource), err)
	case sqlstore.IsUnusable(err):
		return fmt.Errorf("%s must be a SQLite file, or a new name, in a directory that exists and may be written: %w", datasource, err)
	default:
		e.report(err)
	}
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	e.background.Go(func() { e.keepSettled(ctx) })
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
	records, others := record.Read(logs)
	if others > 0 && !e.sawOtherLogs.Swap(true) {
		e.logger.Warn("Logs that are not ledger records are not stored; put the agent_ledger connector before this exporter")
	}
	if len(records) == 0 {
		return nil
	}
	err := e.migrate(ctx)
	if err == nil {
		err = e.db.Append(ctx, records)
	}
	if e.report(err); err != nil {
		e.migrated.Store(false) // The database may come back empty.
		return fmt.Errorf("cannot write the ledger: %w", err)
	}
	return nil
}

// report tells the log and the component's status of a new failure, or of its end.
func (e *sqlExporter) report(err error) {
	message := "The ledger can be written again"
	switch {
	case errors.Is(err, context.Canceled):
		return
	case errors.Is(err, sqlstore.ErrMisconfigured), errors.Is(err, sqlstore.ErrNewer), sqlstore.IsUnusable(err):
		message = "The ledger cannot be written until its database or its settings are mended; records wait meanwhile"
	case errors.Is(err, sqlstore.ErrReplaced):
		message = "The ledger's file is gone"
	case err != nil:
		message = "Cannot reach the ledger; records wait until that works"
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case err == nil && e.trouble != "":
		e.trouble = ""
		e.logger.Info(message)
		componentstatus.ReportStatus(e.host, componentstatus.NewEvent(componentstatus.StatusOK))
	case err != nil && e.trouble != message:
		e.trouble = message
		e.logger.Error(message, zap.Error(err))
		// A permanent error could not be taken back once the cause is mended.
		componentstatus.ReportStatus(e.host, componentstatus.NewRecoverableErrorEvent(err))
	}
}

func (e *sqlExporter) shutdown(ctx context.Context) error {
	if e.stop == nil {
		return e.closeDatabase()
	}
	e.stop()
	e.background.Wait()
	if e.migrated.Load() {
		e.settleAtShutdown(ctx)
	}
	return e.closeDatabase()
}

func (e *sqlExporter) closeDatabase() error {
	if e.db == nil {
		return nil
	}
	return e.db.Close()
}
