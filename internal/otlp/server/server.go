// Package server receives OTLP on one loopback port, over gRPC and HTTP
// alike, so that one endpoint suits whichever exporter a program has.
package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	// maxRequestBytes bounds a request after decompression. Prompts with images are large.
	maxRequestBytes = 128 << 20
	// drainTimeout is how long Close waits for requests that have begun.
	drainTimeout = 2 * time.Second
)

var errClosed = errors.New("the recording has ended")

// Sink takes what a Server receives. Its methods are called one at a time, and
// never after Close has returned. Metrics are acknowledged and discarded.
type Sink interface {
	Traces(ptrace.Traces)
	Logs(plog.Logs)
	// Refused is told why a request was not taken.
	Refused(error)
}

// Server is a running receiver.
type Server struct {
	listener net.Listener
	http     http.Server
	served   chan error

	mu   sync.Mutex // guards sink, which is nil once closed
	sink Sink
}

// Start listens on a free port of 127.0.0.1.
func Start(sink Sink) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, sink: sink, served: make(chan error, 1)}
	overGRPC, overHTTP := s.grpcHandler(), s.httpHandler()
	s.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			overGRPC.ServeHTTP(w, r)
		} else {
			overHTTP.ServeHTTP(w, r)
		}
	})
	s.http.Protocols = new(http.Protocols)
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	go func() { s.served <- s.http.Serve(listener) }()
	return s, nil
}

// Endpoint is the value for OTEL_EXPORTER_OTLP_ENDPOINT.
func (s *Server) Endpoint() string { return "http://" + s.listener.Addr().String() }

// Close stops the server. It fails if the server had stopped by itself.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // A process that the command left behind holds a connection.
	}
	s.mu.Lock()
	s.sink = nil
	s.mu.Unlock()
	if err := <-s.served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// deliver calls the sink, unless the server has closed.
func (s *Server) deliver(call func(Sink)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sink == nil {
		return errClosed
	}
	call(s.sink)
	return nil
}

func (s *Server) refuse(why error) {
	_ = s.deliver(func(sink Sink) { sink.Refused(why) }) // After Close, nobody is left to tell.
}
