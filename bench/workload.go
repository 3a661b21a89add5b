package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// workload is encoded requests. They are on disk, so that they add nothing to the heap of an in-process run.
type workload struct {
	name         string
	path         string
	sizes        []int
	spans, bytes int
}

// source returns the spans of the trace with the number, in the order in which they end.
type source func(number uint64) agenttest.Spans

// Each trace is spread over requests in spread parts. A request is cut at these sizes, as an SDK's batch is.
const (
	spread          = 4
	spansPerRequest = 512
	bytesPerRequest = 1 << 20
)

func (w *workload) write(spans int, trace source) error {
	file, err := os.Create(w.path)
	if err != nil {
		return err
	}
	var marshaler ptrace.ProtoMarshaler
	// upcoming[0] is the request being filled.
	var upcoming [spread]agenttest.Spans
	size := func(spans agenttest.Spans) (bytes int) {
		for _, span := range spans {
			bytes += marshaler.SpanSize(span.Span)
		}
		return bytes
	}
	for number := uint64(1); w.spans < spans || slices.ContainsFunc(upcoming[:], func(s agenttest.Spans) bool { return len(s) > 0 }); {
		// Later requests already have parts of earlier traces, so each round adds a share.
		for added, bytes := 0, 0; w.spans < spans && added < spansPerRequest && bytes < bytesPerRequest; number++ {
			whole := trace(number)
			for i, span := range whole {
				part := spread - 1 - (len(whole)-1-i)*spread/len(whole)
				upcoming[part] = append(upcoming[part], span)
			}
			added, bytes, w.spans = added+len(whole), bytes+size(whole), w.spans+len(whole)
		}
		encoded, _ := marshaler.MarshalTraces(upcoming[0].Traces()) // It never fails.
		if _, err := file.Write(encoded); err != nil {
			return errors.Join(err, file.Close())
		}
		w.sizes, w.bytes = append(w.sizes, len(encoded)), w.bytes+len(encoded)
		copy(upcoming[:], append(upcoming[1:], nil))
	}
	return file.Close()
}

// play hands over the requests at an even pace. The bytes are valid during the call.
func (w *workload) play(over time.Duration, send func([]byte) error) error {
	file, err := os.Open(w.path)
	if err != nil {
		return err
	}
	defer file.Close()
	request, began := make([]byte, slices.Max(w.sizes)), time.Now()
	for i, size := range w.sizes {
		time.Sleep(time.Until(began.Add(over * time.Duration(i) / time.Duration(len(w.sizes)))))
		if _, err := io.ReadFull(file, request[:size]); err != nil {
			return err
		}
		if err := send(request[:size]); err != nil {
			return err
		}
	}
	return nil
}
