package agentcontractprocessor

import (
	"errors"
	"fmt"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
)

// WindowConfig says how long a trace waits, and how long its history is kept.
type WindowConfig struct {
	// GracePeriod is the quiet time once the root has come and nothing is awaited.
	GracePeriod time.Duration `mapstructure:"grace_period"`
	// IdleTimeout is the quiet time while a root, a parent or a requested call is awaited.
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
	// MaxAge is the longest that a trace is held.
	MaxAge time.Duration `mapstructure:"max_age"`
	// NonGenAIWait is how long a trace with no GenAI span so far is held. Zero passes it on at once.
	NonGenAIWait time.Duration `mapstructure:"non_genai_wait"`
	// LateSpanTTL is how long the history of a released trace is kept.
	LateSpanTTL time.Duration `mapstructure:"late_span_ttl"`

	_ struct{} // Prevents unkeyed literals.
}

// maxBufferMiB keeps the memory limit's arithmetic within an int.
const maxBufferMiB = min(1<<20, math.MaxInt>>20)

// bufferLimits gives the engine the limits of its buffer, its history and its memory.
func (c *Config) bufferLimits() engine.Limits {
	w := &c.Window
	return engine.Limits{
		Window:     engine.Window{GracePeriod: w.GracePeriod, IdleTimeout: w.IdleTimeout, MaxAge: w.MaxAge, NonGenAIWait: w.NonGenAIWait},
		HistoryTTL: w.LateSpanTTL,
		Bytes:      c.MaxBufferMiB << 20,
		Tenants:    c.MetadataCardinalityLimit,
	}
}

func (c *Config) validateBuffer() error {
	errs := []error{
		checkDuration("window::grace_period", c.Window.GracePeriod, true),
		checkDuration("window::idle_timeout", c.Window.IdleTimeout, false),
		checkDuration("window::max_age", c.Window.MaxAge, false),
		checkDuration("window::non_genai_wait", c.Window.NonGenAIWait, true),
		checkDuration("window::late_span_ttl", c.Window.LateSpanTTL, true),
	}
	if c.MetadataCardinalityLimit < 1 {
		errs = append(errs, fmt.Errorf("metadata_cardinality_limit is %d; it must be 1 or more", c.MetadataCardinalityLimit))
	}
	if c.MaxBufferMiB < 1 || c.MaxBufferMiB > maxBufferMiB {
		errs = append(errs, fmt.Errorf("max_buffer_mib is %d; it must be from 1 to %d", c.MaxBufferMiB, maxBufferMiB))
	}
	return errors.Join(errs...)
}

// warnOfConflicts names the waits that max_age always ends first. They are valid, but never what was meant.
func (w *WindowConfig) warnOfConflicts(logger *zap.Logger) {
	warn := func(key string, wait time.Duration, which string) {
		if wait >= w.MaxAge {
			logger.Warn(fmt.Sprintf("window::%s is not below window::max_age, so %s leaves incomplete, and is not checked for what it lacks", key, which),
				zap.Duration(key, wait), zap.Duration("max_age", w.MaxAge))
		}
	}
	warn("idle_timeout", w.IdleTimeout, "every trace that awaits a span")
	warn("grace_period", w.GracePeriod, "every GenAI trace")
}
