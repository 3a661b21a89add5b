package agentledgersqlexporter

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Config is the exporter's configuration. docs/reference/ledger.md describes each key.
type Config struct {
	// Datasource is the path of a SQLite file, or a postgres:// URL.
	Datasource configopaque.String `mapstructure:"datasource"`
	// Retention is how long a trace is kept after its last record. Zero keeps it for ever.
	Retention      time.Duration                `mapstructure:"retention"`
	Timeout        exporterhelper.TimeoutConfig `mapstructure:",squash"`
	RetryOnFailure configretry.BackOffConfig    `mapstructure:"retry_on_failure"`
	// SendingQueue is off by default. It must be persistent, since it acknowledges a record before that is committed.
	SendingQueue configoptional.Optional[exporterhelper.QueueBatchConfig] `mapstructure:"sending_queue"`

	_ struct{} // Prevents unkeyed literals.
}

// shortestRetention also catches a number of days without a unit, which YAML would give as nanoseconds.
const shortestRetention = time.Hour

// Validate reports every bad setting with its key and what is allowed.
func (c *Config) Validate() error {
	var errs []error
	if err := sqlstore.Validate(string(c.Datasource)); err != nil {
		errs = append(errs, fmt.Errorf("datasource: %w", err))
	}
	if c.Retention != 0 && c.Retention < shortestRetention {
		errs = append(errs, fmt.Errorf("retention is %s; it must be 0, or %s or more, with a unit as in 2160h", c.Retention, shortestRetention))
	}
	if queue := c.SendingQueue.Get(); queue != nil && queue.StorageID == nil {
		errs = append(errs, errors.New("sending_queue::storage is unset; it must name a storage extension, since a queue in memory would lose acknowledged records"))
	}
	return errors.Join(errs...)
}
