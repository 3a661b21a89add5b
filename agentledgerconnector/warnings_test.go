package agentledgerconnector

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

func TestSettingsThatEmptyTheLedgerAreWarnedOfOnce(t *testing.T) {
	web := agenttest.NewBuilder(1)
	web.Add(agenttest.Root, "GET /", 0, 1, nil)
	for want, c := range map[string]struct {
		ctx   context.Context
		spans ptrace.Traces
	}{
		"agent_contract processor": {asTenant("a"), agenttest.Generate(1, agenttest.Options{}).Spans.Traces()},
		"metadata_keys":            {t.Context(), judged(t, "travel")},
		"":                         {asTenant("a"), judged(t, "travel")},
	} {
		config, err := load(t, "dimensions: [team, {name: tenant, source: metadata}]")
		require.NoError(t, err)
		core, logged := observer.New(zap.WarnLevel)
		set := connectortest.NewNopSettings(metadata.Type)
		set.Logger = zap.New(core)
		connector, err := NewFactory().CreateTracesToLogs(t.Context(), set, config, consumertest.NewNop())
		require.NoError(t, err)
		for _, td := range []ptrace.Traces{web.Spans.Traces(), c.spans, c.spans} {
			require.NoError(t, connector.ConsumeTraces(c.ctx, td))
		}
		assert.Equal(t, min(len(want), 1), logged.FilterMessageSnippet(want).Len(), want)
		assert.LessOrEqual(t, logged.Len(), 1)
	}
}
