package server

import (
	"context"
	"fmt"
	"net/http"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // Registers the compressor.
	"google.golang.org/grpc/stats"
)

func (s *Server) grpcHandler() http.Handler {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxRequestBytes), grpc.StatsHandler(failedCalls{s}))
	ptraceotlp.RegisterGRPCServer(server, &traceService{server: s})
	plogotlp.RegisterGRPCServer(server, &logService{server: s})
	pmetricotlp.RegisterGRPCServer(server, &metricService{})
	return server
}

type traceService struct {
	ptraceotlp.UnimplementedGRPCServer
	server *Server
}

func (t *traceService) Export(_ context.Context, request ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	return ptraceotlp.NewExportResponse(), t.server.deliver(func(sink Sink) { sink.Traces(request.Traces()) })
}

type logService struct {
	plogotlp.UnimplementedGRPCServer
	server *Server
}

func (l *logService) Export(_ context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	return plogotlp.NewExportResponse(), l.server.deliver(func(sink Sink) { sink.Logs(request.Logs()) })
}

type metricService struct {
	pmetricotlp.UnimplementedGRPCServer
}

func (*metricService) Export(context.Context, pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	return pmetricotlp.NewExportResponse(), nil
}

// failedCalls reports the requests that gRPC refuses before a service sees them.
type failedCalls struct{ server *Server }

func (f failedCalls) HandleRPC(_ context.Context, event stats.RPCStats) {
	if end, ended := event.(*stats.End); ended && end.Error != nil {
		f.server.refuse(fmt.Errorf("gRPC: %q", end.Error.Error()))
	}
}

func (failedCalls) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (failedCalls) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (failedCalls) HandleConn(context.Context, stats.ConnStats)                       {}
