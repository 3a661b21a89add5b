package agentledgerconnector

import (
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// warnings names, once each, the settings that start and then give an empty or wrong ledger.
type warnings struct {
	logger                 *zap.Logger
	sawJudged, sawUnjudged atomic.Bool
	// checked has the metadata dimensions that have had a value, or a warning.
	checked sync.Map
}

var spanReaders = sync.Pool{New: func() any {
	table, _ := dialect.NewTable(nil) // Only a user's dialects can be wrong.
	return dialect.NewReader(table)
}}

// checkJudged looks at a batch that gave no record.
func (w *warnings) checkJudged(td ptrace.Traces) {
	if w.sawUnjudged.Load() {
		return
	}
	reader := spanReaders.Get().(*dialect.Reader)
	defer spanReaders.Put(reader)
	var read facts.Span
	for span := range pack.All(td) {
		if !reader.MayBeGenAI(span.Span, span.Origin.Scope.Scope()) {
			continue
		}
		reader.Read(span.Span, span.Origin.Scope.Scope(), &read)
		// The processor annotates every agent. A model span that repeats another it leaves as it is.
		unjudged := read.Role == facts.Agent || !w.sawJudged.Load() && slices.Contains([]facts.Role{facts.Model, facts.UsageOnly, facts.Tool}, read.Role)
		if unjudged && !read.Is(facts.Annotated) && !w.sawUnjudged.Swap(true) {
			w.logger.Warn("GenAI spans came without having been judged, so they are not billed; put the agent_contract processor before this connector")
			return
		}
	}
}

// checkMetadata looks at the client metadata of a batch that gave records.
func (w *warnings) checkMetadata(dimensions []Dimension, clientMetadata client.Metadata) {
	for _, d := range dimensions {
		if d.Source != SourceMetadata {
			continue
		}
		if _, checked := w.checked.LoadOrStore(d.Name, true); !checked && len(clientMetadata.Get(d.Name)) == 0 {
			w.logger.Warn("A dimension has had no value so far; client metadata needs include_metadata on the receiver, and a place in the processor's metadata_keys",
				zap.String("dimension", d.Name))
		}
	}
}
