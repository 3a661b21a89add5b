package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/sync/errgroup"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgersqlexporter"
)

func withExporter(ctx context.Context, path string, work func(exporter.Logs) error) error {
	factory := agentledgersqlexporter.NewFactory()
	config := factory.CreateDefaultConfig().(*agentledgersqlexporter.Config)
	config.Datasource, config.Timeout.Timeout = configopaque.String(path), 0
	e, err := factory.CreateLogs(ctx, exportertest.NewNopSettings(factory.Type()), config)
	if err != nil {
		return err
	}
	if err = e.Start(ctx, componenttest.NewNopHost()); err == nil {
		err = work(e)
	}
	return errors.Join(err, e.Shutdown(ctx))
}

// load writes the month as fast as it goes: in large batches, of which one is made while another is written.
func (m *month) load(ctx context.Context, path string) error {
	const runsPerBatch = 1500
	return withExporter(ctx, path, func(e exporter.Logs) error {
		var next atomic.Int64
		group, ctx := errgroup.WithContext(ctx)
		for range 2 {
			group.Go(func() (err error) {
				for err == nil {
					first := int(next.Add(runsPerBatch)) - runsPerBatch
					if first >= m.runs {
						break
					}
					err = e.ConsumeLogs(ctx, m.batch(first, min(runsPerBatch, m.runs-first)))
				}
				return err
			})
		}
		return group.Wait()
	})
}

// runsPerCommit is about a hundred records. Each commit waits for the disk.
const runsPerCommit = 16

// export sends the runs that follow the month, one batch at a time, and returns what the exporter took for how many records.
func (m *month) export(ctx context.Context, path string) (records int, spent cost, err error) {
	err = withExporter(ctx, path, func(e exporter.Logs) (err error) {
		for first := m.runs; records < 40_000 && err == nil; first += runsPerCommit {
			logs := m.batch(first, runsPerCommit)
			records += logs.LogRecordCount()
			start, cpu := time.Now(), ownCPU()
			err = e.ConsumeLogs(ctx, logs)
			spent.wall, spent.cpu = spent.wall+time.Since(start), spent.cpu+ownCPU()-cpu
		}
		return err
	})
	return records, spent, err
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// writeLines writes the month as the file exporter would.
func (m *month) writeLines(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	for first := 0; first < m.runs && err == nil; first += runsPerCommit {
		var line []byte
		if line, err = (&plog.JSONMarshaler{}).MarshalLogs(m.batch(first, min(runsPerCommit, m.runs-first))); err == nil {
			_, err = file.Write(append(line, '\n'))
		}
	}
	return errors.Join(err, file.Close())
}
