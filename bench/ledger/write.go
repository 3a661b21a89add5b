package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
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
	config.Datasource = configopaque.String(path)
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
	const runsPerBatch = 5000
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
const runsPerCommit = 10

// export sends the runs that follow the month, one batch at a time, and returns the records taken a second.
func (m *month) export(ctx context.Context, path string) (rate float64, err error) {
	var records int
	var took time.Duration
	err = withExporter(ctx, path, func(e exporter.Logs) (err error) {
		for first := m.runs; records < 50_000 && err == nil; first += runsPerCommit {
			logs := m.batch(first, runsPerCommit)
			records += logs.LogRecordCount()
			start := time.Now()
			err = e.ConsumeLogs(ctx, logs)
			took += time.Since(start)
		}
		return err
	})
	return float64(records) / took.Seconds(), err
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
