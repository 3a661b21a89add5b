package server

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

// exportRequest is a request of any signal.
type exportRequest interface {
	UnmarshalProto([]byte) error
	UnmarshalJSON([]byte) error
}

func (s *Server) httpHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, r *http.Request) {
		request := ptraceotlp.NewExportRequest()
		s.export(w, r, request, func(sink Sink) { sink.Traces(request.Traces()) })
	})
	mux.HandleFunc("POST /v1/logs", func(w http.ResponseWriter, r *http.Request) {
		request := plogotlp.NewExportRequest()
		s.export(w, r, request, func(sink Sink) { sink.Logs(request.Logs()) })
	})
	mux.HandleFunc("POST /v1/metrics", func(w http.ResponseWriter, r *http.Request) {
		s.export(w, r, pmetricotlp.NewExportRequest(), func(Sink) {})
	})
	mux.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, http.StatusNotFound, fmt.Errorf("POST %q: spans go to /v1/traces, and logs to /v1/logs", r.URL.Path))
	})
	return mux
}

func (s *Server) export(w http.ResponseWriter, r *http.Request, request exportRequest, take func(Sink)) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	unmarshal, success := request.UnmarshalProto, ""
	switch mediaType {
	case protobufType:
	case jsonType:
		unmarshal, success = request.UnmarshalJSON, "{}"
	default:
		s.fail(w, r, http.StatusUnsupportedMediaType, fmt.Errorf("POST %s: Content-Type is %q; it must be %s or %s", r.URL.Path, mediaType, protobufType, jsonType))
		return
	}
	body, err := readBody(w, r)
	if err != nil {
		s.fail(w, r, http.StatusBadRequest, fmt.Errorf("POST %s: %w", r.URL.Path, err))
		return
	}
	if unmarshal(body) != nil { // pdata's message may quote a prompt.
		s.fail(w, r, http.StatusBadRequest, fmt.Errorf("POST %s: the body is not OTLP as %s", r.URL.Path, mediaType))
		return
	}
	if err := s.deliver(take); err != nil {
		writeStatus(w, r, http.StatusGone, err)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	_, _ = io.WriteString(w, success) // A client that has left needs no answer.
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := r.Body, error(nil)
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
	case "gzip":
		body, err = gzip.NewReader(body)
	case "deflate":
		body, err = zlib.NewReader(body)
	default:
		err = fmt.Errorf("its Content-Encoding is %q; it must be gzip, deflate or none", encoding)
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(http.MaxBytesReader(w, body, maxRequestBytes))
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, code int, why error) {
	s.refuse(why)
	writeStatus(w, r, code, why)
}

// writeStatus answers as OTLP/HTTP requires: with a Status message, in the request's encoding.
func writeStatus(w http.ResponseWriter, r *http.Request, code int, why error) {
	message := status.New(codes.InvalidArgument, strings.ToValidUTF8(why.Error(), "")).Proto()
	marshal, mediaType := proto.Marshal, protobufType
	if asked, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); asked == jsonType {
		marshal, mediaType = protojson.Marshal, jsonType
	}
	body, _ := marshal(message) // Only invalid UTF-8 could fail.
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(code)
	_, _ = w.Write(body) // A client that has left needs no answer.
}
