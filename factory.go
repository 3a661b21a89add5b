package agentcontractprocessor

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/metadata"
)

// NewFactory returns the factory of the agent_contract processor.
func NewFactory() processor.Factory {
	return processor.NewFactory(metadata.Type, createDefaultConfig, processor.WithTraces(createTraces, metadata.TracesStability))
}

func createDefaultConfig() component.Config {
	retry := configretry.NewDefaultBackOffConfig()
	retry.MaxElapsedTime = 0
	return &Config{
		Settings: judge.DefaultSettings(),
		Window: WindowConfig{
			GracePeriod:  10 * time.Second,
			IdleTimeout:  2 * time.Minute,
			MaxAge:       15 * time.Minute,
			NonGenAIWait: 10 * time.Second,
			LateSpanTTL:  time.Hour,
		},
		WarnAbove:                WarnAboveConfig{Tokens: 5_000_000, Calls: 200},
		MaxBufferMiB:             256,
		MetadataCardinalityLimit: 1000,
		RetryOnFailure:           retry,
		ShutdownTimeout:          30 * time.Second,
	}
}

func createTraces(_ context.Context, set processor.Settings, cfg component.Config, next consumer.Traces) (processor.Traces, error) {
	return newProcessor(set, cfg.(*Config), next)
}
