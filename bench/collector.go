package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// cost is what one collector took for one workload.
type cost struct {
	cpu time.Duration
	// behind is how far the sender fell behind its plan.
	behind time.Duration
	// resident is the peak of the process's memory, and sent the bytes that came out.
	resident, sent int
	// buffered and held are the peaks of buffer_bytes and spans_held. history is buffer_bytes once all has left.
	buffered, held, history int
	// stored is the size of the storage's file, which never shrinks.
	stored                  int
	ledgerRows, ledgerBytes int
}

const (
	exportMethod   = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	scrapeInterval = 10 * time.Second
)

// trial is a collector process between an OTLP gRPC sender and a backend.
type trial struct {
	*harness.Collector
	backend *backend
	scraped time.Time
	cost
}

func measure(ctx context.Context, dir string, w *workload, v *variant) (cost, error) {
	b, err := newBackend()
	if err != nil {
		return cost{}, err
	}
	defer b.Stop()
	if dir, err = os.MkdirTemp(dir, "run"); err != nil {
		return cost{}, err
	}
	defer os.RemoveAll(dir)
	t := &trial{backend: b}
	if t.Collector, err = harness.New(harness.Setup{
		Binary: harness.Path(".build", "bench", "otelcol-bench"), Configs: v.all(), Env: []string{"BACKEND=" + b.address}, Dir: dir,
	}); err != nil {
		return cost{}, err
	}
	if err = t.Start(); err != nil {
		return cost{}, err
	}
	defer t.Kill()
	startUp, err := t.CPU()
	if err = errors.Join(err, t.send(ctx, w)); err == nil {
		err = t.await(w)
	}
	if err == nil {
		err = t.finish(startUp)
	}
	return t.cost, err
}

func (t *trial) send(ctx context.Context, w *workload) error {
	connection, err := grpc.NewClient(t.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	t.behind, err = w.play(func(body []byte) error {
		if err := connection.Invoke(ctx, exportMethod, body, func([]byte) {}, grpc.ForceCodec(rawCodec{})); err != nil || time.Since(t.scraped) < scrapeInterval {
			return err
		}
		_, err := t.scrape()
		return err
	})
	return err
}

// scrape reads every variant's metrics, as Prometheus would.
func (t *trial) scrape() (harness.Metrics, error) {
	metrics, err := harness.Scrape(t.Telemetry)
	t.scraped, t.history = time.Now(), metrics.Ours("buffer_bytes")
	t.buffered, t.held = max(t.buffered, t.history), max(t.held, metrics.Ours("spans_held"))
	return metrics, err
}

// await waits until every span has come out, and the exporters' queues are empty.
func (t *trial) await(w *workload) error {
	for deadline := time.Now().Add(decisionWait); time.Now().Before(deadline); time.Sleep(interval) {
		if int(t.backend.spans.Load()) != w.spans {
			continue
		}
		time.Sleep(interval) // The last request is in a queue until it has been answered.
		metrics, err := t.scrape()
		if err != nil || metrics.Sum("otelcol_exporter_queue_size", "") == 0 {
			t.ledgerRows = metrics.Sum("otelcol_exporter_sent_log_records", "")
			if early := metrics.Sum("otelcol_processor_agent_contract_traces_released", `reason="memory"`); early > 0 {
				err = fmt.Errorf("%d traces left early for lack of memory, so the costs are not comparable", early)
			}
			return err
		}
	}
	return fmt.Errorf("%d of %d spans came out:\n%s", t.backend.spans.Load(), w.spans, t.Log())
}

func (t *trial) finish(startUp time.Duration) error {
	cpu, cpuErr := t.CPU()
	_, resident, memoryErr := t.Memory()
	err := errors.Join(cpuErr, memoryErr, t.Stop())
	t.cpu, t.resident, t.sent = cpu-startUp, resident, int(t.backend.bytes.Load())
	t.stored, t.ledgerBytes = t.sizeOf("storage/*"), t.sizeOf("ledger.db*")
	return err
}

func (t *trial) sizeOf(pattern string) (bytes int) {
	paths, _ := filepath.Glob(filepath.Join(t.Dir, pattern)) // It fails only on a bad pattern.
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += int(info.Size())
		}
	}
	return bytes
}
