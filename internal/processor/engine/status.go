package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
)

// status tells the collector, and so its health check, when delivery stalls or storage fails.
type status struct {
	// storage has the error of the last write, if it failed.
	storage atomic.Pointer[error]
	// stalled and failing are what was last reported.
	stalled, failing bool
}

func (s *status) noteWrite(err error) {
	if err == nil {
		s.storage.Store(nil)
	} else {
		s.storage.Store(new(fmt.Errorf("storage is failing: %w", err)))
	}
}

// report sends an event if the status has changed. Only one goroutine may call it.
func (s *status) report(host component.Host, stall error) {
	storage := s.storage.Load()
	if s.stalled == (stall != nil) && s.failing == (storage != nil) {
		return
	}
	s.stalled, s.failing = stall != nil, storage != nil
	var err error
	if s.stalled {
		err = fmt.Errorf("delivery is stalled: %w", stall)
	}
	if s.failing {
		err = errors.Join(err, *storage)
	}
	if err == nil {
		componentstatus.ReportStatus(host, componentstatus.NewEvent(componentstatus.StatusOK))
	} else {
		componentstatus.ReportStatus(host, componentstatus.NewRecoverableErrorEvent(err))
	}
}
