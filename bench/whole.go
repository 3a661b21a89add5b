package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// cost is what one run took.
type cost struct {
	cpu time.Duration
	// peak is resident memory, and buffered our buffer_bytes when the last request was in.
	peak, buffered int
	lost           int
}

// rawCodec sends bytes that are already encoded, and ignores the response.
type rawCodec struct{}

func (rawCodec) Marshal(request any) ([]byte, error) { return request.([]byte), nil }
func (rawCodec) Unmarshal([]byte, any) error         { return nil }
func (rawCodec) Name() string                        { return "proto" }

// runWhole measures a collector process between an OTLP gRPC sender and backend.
func runWhole(w *workload, v *variant, wait, over time.Duration) (spent cost, err error) {
	var out counter
	backend, err := harness.NewBackend(out.add, grpc.MaxRecvMsgSize(64<<20))
	if err != nil {
		return spent, err
	}
	defer backend.Close()
	dir, err := os.MkdirTemp(filepath.Dir(w.path), "run")
	if err != nil {
		return spent, err
	}
	defer os.RemoveAll(dir)
	c, err := harness.New(harness.Setup{
		Binary: harness.Path(".build", "bench", "otelcol-bench"), Configs: configs(v, wait), Env: backend.Env(), Dir: dir,
	})
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		return spent, err
	}
	defer c.Kill()
	connection, err := grpc.NewClient(c.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return spent, err
	}
	defer connection.Close()

	startUp, err := c.CPU()
	if err != nil {
		return spent, err
	}
	if err = w.play(over, func(request []byte) error {
		return connection.Invoke(context.Background(), "/opentelemetry.proto.collector.trace.v1.TraceService/Export", request, nil, grpc.ForceCodec(rawCodec{}))
	}); err != nil {
		return spent, err
	}
	metrics, scrapeErr := harness.Scrape(c.Telemetry)
	lost := out.await(w, wait)
	cpu, cpuErr := c.CPU()
	_, peak, memoryErr := c.Memory()
	return cost{cpu - startUp, peak, metrics.Ours("buffer_bytes"), lost}, errors.Join(scrapeErr, cpuErr, memoryErr)
}

func configs(v *variant, wait time.Duration) []string {
	all := []string{`
receivers: {otlp: {protocols: {grpc: {endpoint: "${env:GRPC}"}}}}
exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND}
    tls: {insecure: true}
    timeout: 1m
    sending_queue: {block_on_overflow: true, queue_size: 20}
    compression: ` + cmp.Or(v.compression, "none") + `
extensions: {file_storage: {directory: .}}`}
	var kinds []string
	for _, s := range v.steps(wait) {
		all, kinds = append(all, fmt.Sprintf("processors: {%s: %s}", s.kind, s.settings)), append(kinds, s.kind)
	}
	return append(all, fmt.Sprintf(
		"service: {extensions: [file_storage], pipelines: {traces: {receivers: [otlp], processors: [%s], exporters: [otlp_grpc]}}}", strings.Join(kinds, ", ")))
}
