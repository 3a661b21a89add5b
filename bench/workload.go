package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// source returns the spans of the trace with the number, in the order in which they are sent, and how long that takes.
type source func(number uint64) (agenttest.Spans, time.Duration)

// Each trace is in one of twenty processes, which take turns to export with the defaults of an SDK's batch span processor.
const (
	scheduleDelay   = 5 * time.Second
	interval        = scheduleDelay / 20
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
	due, turns := map[time.Duration]agenttest.Spans{}, rand.New(rand.NewPCG(1, 4))
	for now := time.Duration(0); now < over || len(due) > 0; now += interval {
		for now < over && float64(w.spans) < (now+interval).Seconds()*float64(spansPerSecond) {
			w.traces++
			spans, lasts := trace(uint64(w.traces))
			place(spans, now, w.traces)
			turn := time.Duration(turns.IntN(int(scheduleDelay/interval))) * interval
			for i, span := range spans {
				ended := now + lasts*time.Duration(i+1)/time.Duration(len(spans))
				at := (ended - turn + scheduleDelay).Truncate(scheduleDelay) + turn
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
