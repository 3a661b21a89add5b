package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

// source returns the spans of the trace with the number, in the order in which they are sent, and how long that takes.
type source func(number uint64) (agenttest.Spans, time.Duration)

// Spans that end within one interval are sent together, in requests that are cut as an SDK's batches are.
const (
	interval        = 250 * time.Millisecond
	spansPerRequest = 512
)

// request is OTLP protobuf, and when it is sent.
type request struct {
	at   time.Duration
	body []byte
}

// workload is encoded beforehand, so that sending it costs little.
type workload struct {
	name                 string
	requests             []request
	traces, spans, bytes int
}

// newWorkload starts traces over a time, with so many spans a second.
func newWorkload(name string, trace source, spansPerSecond int, over time.Duration) *workload {
	w := &workload{name: name}
	due := map[time.Duration]agenttest.Spans{}
	for now := time.Duration(0); now < over || len(due) > 0; now += interval {
		for now < over && float64(w.spans) < (now+interval).Seconds()*float64(spansPerSecond) {
			w.traces++
			spans, lasts := trace(uint64(w.traces))
			for i, span := range spans {
				at := now + (lasts * time.Duration(i+1) / time.Duration(len(spans))).Truncate(interval)
				due[at] = append(due[at], span)
			}
			w.spans += len(spans)
		}
		for spans := range slices.Chunk(due[now], spansPerRequest) {
			body := pack.Marshal(spans.Traces())
			w.requests, w.bytes = append(w.requests, request{now, body}), w.bytes+len(body)
		}
		delete(due, now)
	}
	return w
}

func (w *workload) String() string {
	return fmt.Sprintf("%s: %d traces, %d spans of %d bytes each, in %d requests over %s",
		w.name, w.traces, w.spans, w.bytes/w.spans, len(w.requests), w.requests[len(w.requests)-1].at)
}

// play sends each request at its time. It returns how far it fell behind at most.
func (w *workload) play(send func([]byte) error) (behind time.Duration, err error) {
	began := time.Now()
	for _, r := range w.requests {
		time.Sleep(time.Until(began.Add(r.at)))
		behind = max(behind, time.Since(began)-r.at)
		if err := send(r.body); err != nil {
			return behind, err
		}
	}
	return behind, nil
}
