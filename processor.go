package agentcontractprocessor

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
)

// contractProcessor takes Start and ConsumeTraces from its engine.
type contractProcessor struct {
	*engine.Engine
	withdraw func()
}

func newProcessor(set processor.Settings, config *Config, next consumer.Traces) (*contractProcessor, error) {
	policy, err := config.compileInvariants()
	if err != nil {
		return nil, err
	}
	config.Window.warnOfConflicts(set.Logger)
	e, err := engine.New(set, engine.Settings{
		Limits:          config.bufferLimits(),
		Policy:          policy,
		MetadataKeys:    tenant.NewKeys(config.MetadataKeys),
		Retry:           config.RetryOnFailure,
		ShutdownTimeout: config.ShutdownTimeout,
		DrainOnShutdown: config.DrainOnShutdown,
		WarnAbove:       engine.Spending{Tokens: config.WarnAbove.Tokens, Calls: config.WarnAbove.Calls},
		Storage:         config.Storage,
	}, next)
	if err != nil {
		return nil, err
	}
	withdraw := tenant.Declare(tenant.Declaration{MetadataKeys: tenant.NewKeys(config.MetadataKeys), Inherit: config.Inherit})
	return &contractProcessor{e, withdraw}, nil
}

func (p *contractProcessor) Shutdown(ctx context.Context) error {
	defer p.withdraw()
	return p.Engine.Shutdown(ctx)
}

// Capabilities says that spans are moved out of each request.
func (*contractProcessor) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: true}
}
