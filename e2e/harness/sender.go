package harness

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// Sender exports over OTLP gRPC, and retries what the specification says may be retried.
type Sender struct {
	connection *grpc.ClientConn
	client     ptraceotlp.GRPCClient
	// Retries counts the attempts that were refused or failed.
	Retries atomic.Int64
}

// NewSender returns a sender that must be closed.
func NewSender(address string) (*Sender, error) {
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(grpc.ConnectParams{
		Backoff: backoff.Config{BaseDelay: retryInterval, Multiplier: 1, MaxDelay: retryInterval}, MinConnectTimeout: 10 * time.Second,
	}))
	return &Sender{connection: connection, client: ptraceotlp.NewGRPCClient(connection)}, err
}

const retryInterval = 20 * time.Millisecond

// Close ends the connection.
func (s *Sender) Close() { _ = s.connection.Close() }

// AsTenant returns a context whose requests name a tenant.
func AsTenant(ctx context.Context, tenant string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, TenantKey, tenant)
}

// Offer makes one attempt, and reports whether it was acknowledged. An error means that it may not be retried.
func (s *Sender) Offer(ctx context.Context, td ptrace.Traces) (bool, error) {
	attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := s.client.Export(attempt, ptraceotlp.NewExportRequestFromTraces(td))
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled {
		s.Retries.Add(1)
		return false, ctx.Err()
	}
	return err == nil, err
}

// Send returns once the request is acknowledged.
func (s *Sender) Send(ctx context.Context, td ptrace.Traces) error {
	for {
		if acknowledged, err := s.Offer(ctx, td); acknowledged || err != nil {
			return err
		}
		time.Sleep(retryInterval)
	}
}

// SendSpans sends the spans in requests of at most so many.
func (s *Sender) SendSpans(ctx context.Context, spans agenttest.Spans, perRequest int) error {
	for request := range slices.Chunk(spans, perRequest) {
		if err := s.Send(ctx, request.Traces()); err != nil {
			return err
		}
	}
	return nil
}

// SendLogs makes one attempt, as a coding agent that is about to exit does.
func (s *Sender) SendLogs(ctx context.Context, logs plog.Logs) error {
	attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := plogotlp.NewGRPCClient(s.connection).Export(attempt, plogotlp.NewExportRequestFromLogs(logs), grpc.WaitForReady(true))
	return err
}
