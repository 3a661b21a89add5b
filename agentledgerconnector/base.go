package agentledgerconnector

import (
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// base is what the connectors share.
type base struct {
	component.ShutdownFunc
	dimensions record.Resolver
	warnings   *warnings
}

func newBase(config *Config, logger *zap.Logger) base {
	return base{dimensions: config.Dimensions, warnings: &warnings{logger: logger}}
}

// checkBatch warns of what a batch of spans shows to be wrong with the settings.
func (b *base) checkBatch(td ptrace.Traces, clientMetadata client.Metadata) {
	for range entries(td) {
		b.warnings.sawJudged.Store(true)
		b.warnings.checkMetadata(b.dimensions, clientMetadata)
		return
	}
	b.warnings.checkJudged(td)
}

func (*base) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }
