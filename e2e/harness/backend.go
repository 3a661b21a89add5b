package harness

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // The OTLP exporter compresses by default.

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// TenantKey is the client metadata that the examples separate tenants by.
const TenantKey = "x-tenant"

// Backend is an OTLP server.
type Backend struct {
	ptraceotlp.UnimplementedGRPCServer
	Address string
	Logs    LogCounter
	server  *grpc.Server
	receive func(ptrace.Traces)

	// Fault, if it is set, is asked first. Its error is the answer.
	Fault atomic.Pointer[func(context.Context) error]
}

// NewBackend starts a server that hands each request to receive, perhaps several at a time.
func NewBackend(receive func(ptrace.Traces), options ...grpc.ServerOption) (*Backend, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b := &Backend{Address: listener.Addr().String(), server: grpc.NewServer(options...), receive: receive}
	ptraceotlp.RegisterGRPCServer(b.server, b)
	plogotlp.RegisterGRPCServer(b.server, &b.Logs)
	go func() { _ = b.server.Serve(listener) }() // It ends with Close.
	return b, nil
}

// Close stops the server.
func (b *Backend) Close() { b.server.Stop() }

// Export implements ptraceotlp.GRPCServer.
func (b *Backend) Export(ctx context.Context, request ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	if fault := b.Fault.Load(); fault != nil {
		return ptraceotlp.NewExportResponse(), (*fault)(ctx)
	}
	b.receive(request.Traces())
	return ptraceotlp.NewExportResponse(), nil
}

// ServeHTTP takes uncompressed OTLP protobuf, and answers a fault with 503.
func (b *Backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := ptraceotlp.NewExportRequest()
	body, err := io.ReadAll(r.Body)
	if err = errors.Join(err, request.UnmarshalProto(body)); err != nil {
		w.WriteHeader(http.StatusBadRequest)
	} else if _, err := b.Export(r.Context(), request); err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// Sink keeps the spans that it is given.
type Sink struct {
	mu    sync.Mutex
	spans agenttest.Spans
}

// Add keeps a batch.
func (s *Sink) Add(td ptrace.Traces) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spans = append(s.spans, agenttest.SpansOf(td)...)
}

// Spans returns all so far.
func (s *Sink) Spans() agenttest.Spans {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.spans)
}

// LogCounter takes logs, and counts their records.
type LogCounter struct {
	plogotlp.UnimplementedGRPCServer
	atomic.Int64
}

// Export implements plogotlp.GRPCServer.
func (c *LogCounter) Export(_ context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	c.Add(int64(request.Logs().LogRecordCount()))
	return plogotlp.NewExportResponse(), nil
}
