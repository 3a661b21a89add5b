package agentcontractprocessor

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configretry"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// The types of the settings that decide how a trace is judged.
type (
	// Settings are the actions, the rules and the choice of contract.
	Settings = judge.Settings
	// Action is ignore, annotate, repair or drop.
	Action = judge.Action
	// RuleSettings are the settings of one rule.
	RuleSettings = judge.RuleSettings
	// Override gives the spans that match a condition their own action and rules.
	Override = judge.Override
)

// Config is the processor's configuration. docs/settings.md describes each key.
type Config struct {
	Settings `mapstructure:",squash"`
	Window   WindowConfig `mapstructure:"window"`
	// MaxBufferMiB bounds waiting spans, remembered traces and undelivered output together.
	MaxBufferMiB int `mapstructure:"max_buffer_mib"`
	// MetadataKeys name the client metadata that is kept, and that separates tenants.
	MetadataKeys []string `mapstructure:"metadata_keys"`
	// MetadataCardinalityLimit bounds the tenants that have spans in the buffer.
	MetadataCardinalityLimit int `mapstructure:"metadata_cardinality_limit"`
	// RetryOnFailure says how output is retried. By default it never gives up.
	RetryOnFailure configretry.BackOffConfig `mapstructure:"retry_on_failure"`
	// ShutdownTimeout bounds the time that shutdown spends on delivery.
	ShutdownTimeout time.Duration `mapstructure:"shutdown_timeout"`
	// Storage is the id of a storage extension. If it is nil, spans are kept in memory only.
	Storage *component.ID `mapstructure:"storage"`

	_ struct{} // Prevents unkeyed literals.
}

// WindowConfig says how long a trace waits, and how long it is remembered.
type WindowConfig struct {
	// GracePeriod is the quiet time once the root has come and nothing is awaited.
	GracePeriod time.Duration `mapstructure:"grace_period"`
	// IdleTimeout is the quiet time while a root, a parent or a requested call is awaited.
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
	// MaxAge is the longest that a trace is held.
	MaxAge time.Duration `mapstructure:"max_age"`
	// NonGenAIWait is how long a trace with no GenAI span so far is held. Zero passes it on at once.
	NonGenAIWait time.Duration `mapstructure:"non_genai_wait"`
	// LateSpanTTL is how long a released trace is remembered.
	LateSpanTTL time.Duration `mapstructure:"late_span_ttl"`

	_ struct{} // Prevents unkeyed literals.
}

// maxBufferMiB keeps the budget's arithmetic within an int.
const maxBufferMiB = min(1<<20, math.MaxInt>>20)

// Validate reports every bad setting with its key, its value and what is allowed.
func (c *Config) Validate() error {
	_, err := judge.Compile(c.Settings)
	errs := []error{
		err,
		checkDuration("end_time_tolerance", c.EndTimeTolerance, true),
		checkDuration("window::grace_period", c.Window.GracePeriod, true),
		checkDuration("window::idle_timeout", c.Window.IdleTimeout, false),
		checkDuration("window::max_age", c.Window.MaxAge, false),
		checkDuration("window::non_genai_wait", c.Window.NonGenAIWait, true),
		checkDuration("window::late_span_ttl", c.Window.LateSpanTTL, true),
		checkDuration("shutdown_timeout", c.ShutdownTimeout, false),
	}
	if c.MetadataCardinalityLimit < 1 {
		errs = append(errs, fmt.Errorf("metadata_cardinality_limit is %d; it must be 1 or more", c.MetadataCardinalityLimit))
	}
	if c.MaxBufferMiB < 1 || c.MaxBufferMiB > maxBufferMiB {
		errs = append(errs, fmt.Errorf("max_buffer_mib is %d; it must be from 1 to %d", c.MaxBufferMiB, maxBufferMiB))
	}
	if keys := tenant.NewKeys(c.MetadataKeys); slices.Contains(keys, "") || len(slices.Compact(keys)) < len(c.MetadataKeys) {
		errs = append(errs, fmt.Errorf("metadata_keys is %q; each key must have a name of its own, whatever the case", c.MetadataKeys))
	}
	return errors.Join(errs...)
}

// shortestDuration catches a number without a unit, which YAML would give as nanoseconds.
const shortestDuration = 100 * time.Microsecond

func checkDuration(key string, value time.Duration, mayBeZero bool) error {
	switch {
	case value >= shortestDuration || value == 0 && mayBeZero:
		return nil
	case mayBeZero:
		return fmt.Errorf("%s is %s; it must be 0, or %s or more, with a unit as in 10s", key, value, shortestDuration)
	}
	return fmt.Errorf("%s is %s; it must be %s or more, with a unit as in 10s", key, value, shortestDuration)
}
