// Package agentledgersqlexporter stores the records of the agent_ledger connector in SQLite or PostgreSQL.
package agentledgersqlexporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgersqlexporter/internal/metadata"
)

// NewFactory returns the factory of the agent_ledger_sql exporter.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, createDefaultConfig, exporter.WithLogs(createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	// An error would make the processor send the spans again, to the backend beside the ledger too.
	retry := configretry.NewDefaultBackOffConfig()
	retry.InitialInterval, retry.MaxInterval, retry.MaxElapsedTime = 200*time.Millisecond, 5*time.Second, 0
	return &Config{
		Datasource: "ledger.db", Timeout: exporterhelper.TimeoutConfig{Timeout: 30 * time.Second},
		RetryOnFailure: retry, SendingQueue: metadata.NewDefaultSendingQueueConfig(),
	}
}

func createLogs(ctx context.Context, set exporter.Settings, cfg component.Config) (exporter.Logs, error) {
	config := cfg.(*Config)
	e := &sqlExporter{config: config, logger: set.Logger}
	return exporterhelper.NewLogs(ctx, set, cfg, e.push,
		exporterhelper.WithStart(e.start), exporterhelper.WithShutdown(e.shutdown), exporterhelper.WithCapabilities(consumer.Capabilities{}),
		exporterhelper.WithTimeout(config.Timeout), exporterhelper.WithRetry(config.RetryOnFailure), exporterhelper.WithQueue(config.SendingQueue))
}
