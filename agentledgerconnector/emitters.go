package agentledgerconnector

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

var logReaders = sync.Pool{New: func() any { return dialect.NewLogReader() }}

// ConsumeLogs makes records of the events in which emitters log their usage and their tool calls.
func (l *logLedger) ConsumeLogs(ctx context.Context, ld plog.Logs) error {
	reader := logReaders.Get().(*dialect.LogReader)
	defer logReaders.Put(reader)
	out := newOutput(l.dimensions, client.FromContext(ctx).Metadata)
	for _, resource := range ld.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, event := range scope.LogRecords().All() {
				if read, relevant := reader.Read(event, scope.Scope()); relevant {
					row := out.add(resource.Resource(), event.Attributes())
					record.FillFromEvent(row, event, &read, out.tenant)
				}
			}
		}
	}
	return l.send(ctx, out)
}
