package engine_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/storetest"
)

// statusHost keeps each status that is reported to it, as its error or its name.
type statusHost struct {
	*storetest.Disk
	mu     sync.Mutex
	events []string
}

func (h *statusHost) Report(event *componentstatus.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if event.Status() == componentstatus.StatusRecoverableError {
		h.events = append(h.events, event.Err().Error())
	} else {
		h.events = append(h.events, event.Status().String())
	}
}

func TestStalledDeliveryAndFailingStorageAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, host := newRig(t, stored), &statusHost{Disk: storetest.NewDisk()}
		require.NoError(t, r.p.Start(t.Context(), host))
		r.send(healthy(1, agenttest.Epoch)[:2])
		r.after(10 * time.Minute)

		r.failWith(errUnavailable)
		r.send(healthy(2, agenttest.Epoch))
		r.after(time.Minute)
		r.failWith(nil)
		r.after(time.Minute)

		host.SetFull(true)
		require.Error(t, r.offer("", healthy(3, agenttest.Epoch)))
		r.after(time.Second)
		host.SetFull(false)
		r.send(healthy(3, agenttest.Epoch))
		r.answerWith(hang)
		r.after(time.Minute)
		r.stop()
		assert.Equal(t, []string{
			"delivery is stalled: unavailable", "StatusOK", "storage is failing: the storage extension has run out of available space", "StatusOK",
			"delivery is stalled: the next component has not answered for 10s",
		}, host.events)
	})
}
