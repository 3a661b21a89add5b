package agentcontractprocessor

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configretry"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// Config is the processor's configuration. docs/reference/settings.md describes each key.
type Config struct {
	Settings `mapstructure:",squash"`
	Window   WindowConfig `mapstructure:"window"`
	// WarnAbove says when a trace that still waits is logged as a possible runaway.
	WarnAbove WarnAboveConfig `mapstructure:"warn_above"`
	// MaxBufferMiB bounds waiting spans, the history of released traces and undelivered output together.
	MaxBufferMiB int `mapstructure:"max_buffer_mib"`
	// MetadataKeys name the client metadata that is kept, and that separates tenants.
	MetadataKeys []string `mapstructure:"metadata_keys"`
	// MetadataCardinalityLimit bounds the tenants that have spans in the buffer.
	MetadataCardinalityLimit int `mapstructure:"metadata_cardinality_limit"`
	// RetryOnFailure says how output is retried. By default it never gives up.
	RetryOnFailure configretry.BackOffConfig `mapstructure:"retry_on_failure"`
	// ShutdownTimeout bounds the time that shutdown spends on delivery.
	ShutdownTimeout time.Duration `mapstructure:"shutdown_timeout"`
	// DrainOnShutdown releases waiting traces at shutdown even with storage, for a collector that may not start again.
	DrainOnShutdown bool `mapstructure:"drain_on_shutdown"`
	// Storage is the id of a storage extension. If it is nil, spans are kept in memory only.
	Storage *component.ID `mapstructure:"storage"`

	_ struct{} // Prevents unkeyed literals.
}

// WarnAboveConfig has limits on what a waiting trace has spent. Zero is no limit.
type WarnAboveConfig struct {
	// Tokens is input and output together.
	Tokens int64 `mapstructure:"tokens"`
	// Calls is model calls and runs of tools together.
	Calls int64 `mapstructure:"calls"`

	_ struct{} // Prevents unkeyed literals.
}

// Validate reports every bad setting with its key, its value and what is allowed.
func (c *Config) Validate() error {
	errs := []error{c.validateInvariants(), c.validateBuffer(), checkDuration("shutdown_timeout", c.ShutdownTimeout, false)}
	if keys := tenant.NewKeys(c.MetadataKeys); slices.Contains(keys, "") || len(slices.Compact(keys)) < len(c.MetadataKeys) {
		errs = append(errs, fmt.Errorf("metadata_keys is %q; each key must have a name of its own, whatever the case", c.MetadataKeys))
	}
	return errors.Join(append(errs, checkLimit("warn_above::tokens", c.WarnAbove.Tokens), checkLimit("warn_above::calls", c.WarnAbove.Calls))...)
}

func checkLimit(key string, value int64) error {
	if value < 0 {
		return fmt.Errorf("%s is %d; it must be 1 or more, or 0 for no limit", key, value)
	}
	return nil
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
