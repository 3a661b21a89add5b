package delivery

import (
	"slices"
	"sort"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"
)

// keepForRetry puts a batch behind those that have been tried no more often, so one that always fails delays none.
func (s *sender) keepForRetry(b *batch, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	place := sort.Search(len(s.failed), func(i int) bool { return s.failed[i].attempts > b.attempts })
	s.failed, s.failure = slices.Insert(s.failed, place, b), err
	if !s.retrying {
		s.Logger.Warn("The next component is not taking spans; keeping them to retry", zap.Error(err))
		s.retrying = true
		s.running.Go(s.retry)
	}
}

// retry tries one batch at a time. It backs off after each failure, and goes straight on after a success.
func (s *sender) retry() {
	delays := backoff.ExponentialBackOff{
		InitialInterval: s.Retry.InitialInterval, RandomizationFactor: s.Retry.RandomizationFactor,
		Multiplier: s.Retry.Multiplier, MaxInterval: s.Retry.MaxInterval,
	}
	for delay := delays.NextBackOff(); s.wait(delay) && s.waitOutThrottle(); {
		b := s.nextFailed()
		result, err := s.attempt(b)
		switch {
		case result != "":
			s.leave(b, result)
			delays.Reset()
			delay = 0
		case s.ctx.Err() == nil:
			s.keepForRetry(b, err)
			for _, old := range s.takeExpired() {
				s.giveUp(old, err)
			}
			delay = delays.NextBackOff()
		default:
			return
		}
		if s.endRetrying(result) {
			return
		}
	}
}

func (s *sender) nextFailed() *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.failed[0]
	s.failed[0], s.failed = nil, s.failed[1:]
	return b
}

// takeExpired returns the batches that are past max_elapsed_time.
func (s *sender) takeExpired() (expired []*batch) {
	if s.Retry.MaxElapsedTime == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = slices.DeleteFunc(s.failed, func(b *batch) bool {
		old := time.Since(b.created) >= s.Retry.MaxElapsedTime
		if old {
			expired = append(expired, b)
		}
		return old
	})
	return expired
}

// endRetrying reports whether no failed batch is left.
func (s *sender) endRetrying(last Result) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.failed) > 0 {
		return false
	}
	if last == Sent {
		s.Logger.Info("The next component is taking spans again")
	}
	s.retrying, s.failure = false, nil
	s.endIfIdle()
	return true
}

func (s *sender) giveUp(b *batch, err error) {
	s.Logger.Error("Gave up on spans that the next component did not take", zap.Int("spans", b.spans), zap.Error(err))
	s.leave(b, RetriesExhausted)
}
