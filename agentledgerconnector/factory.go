// Package agentledgerconnector turns what the agent_contract processor wrote
// on spans into a ledger: a log record for each use of tokens, tool call and
// finding, and metrics that add them up. It also makes records of emitters' own logs.
package agentledgerconnector

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
)

// NewFactory returns the factory of the agent_ledger connector.
func NewFactory() connector.Factory {
	return connector.NewFactory(metadata.Type, createDefaultConfig,
		connector.WithTracesToLogs(createTracesToLogs, metadata.TracesToLogsStability),
		connector.WithLogsToLogs(createLogsToLogs, metadata.LogsToLogsStability),
		connector.WithTracesToMetrics(createTracesToMetrics, metadata.TracesToMetricsStability))
}

func createDefaultConfig() component.Config {
	return &Config{CardinalityLimit: 10_000, NewSeriesDelay: 2 * time.Minute}
}

func createTracesToLogs(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Logs) (connector.Traces, error) {
	return &logLedger{base: newBase(cfg.(*Config), set.Logger), next: next}, nil
}

func createLogsToLogs(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Logs) (connector.Logs, error) {
	return &logLedger{base: newBase(cfg.(*Config), set.Logger), next: next}, nil
}

func createTracesToMetrics(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Metrics) (connector.Traces, error) {
	return newMetricLedger(cfg.(*Config), set.Logger, next), nil
}
