package source

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

// Files has the records that some spans and logs would have made in a gateway. It keeps no content.
type Files struct {
	// Gaps say why spans may be missing.
	Gaps []string
	// leftOut has the databases that were found in directories.
	leftOut []string

	policy   *judge.Policy
	options  model.Options
	judge    *judge.Judge
	resolver record.Resolver
	records  []*record.Record
	// open has the record to which the next spans of each trace and resource are added.
	open map[origin]*record.Record
}

type origin struct {
	trace      pcommon.TraceID
	service    string
	dimensions record.Dimensions
}

// NewFiles takes the dimensions that are wanted. Those that the policy inherits are kept too.
func NewFiles(policy *judge.Policy, dimensions record.Resolver) *Files {
	return &Files{
		policy: policy, options: policy.Options(), judge: judge.New(policy),
		resolver: dimensions.With(policy.Inherit()...), open: map[origin]*record.Record{},
	}
}

// Records returns all that has been added.
func (f *Files) Records() []*record.Record { return f.records }

// Warnings say what the records may lack.
func (f *Files) Warnings() (warnings []string) {
	for _, path := range f.leftOut {
		warnings = append(warnings, fmt.Sprintf("the database %q is left out; to read it, name it and not its directory", path))
	}
	return append(warnings, f.Gaps...)
}

func (f *Files) read(paths []string, options tracefile.Options) error {
	skipped := options.Skipped
	options.Skipped = func(path, reason string) {
		if sqlstore.IsDatasource(path) {
			f.leftOut = append(f.leftOut, path)
		} else if skipped != nil {
			skipped(path, reason)
		}
	}
	options.Truncated = func(warning string) { f.Gaps = append(f.Gaps, warning) }
	// One batch is added while the next is parsed. The queue is short, since a batch may be large.
	additions := make(chan func(), 4)
	var adder sync.WaitGroup
	adder.Go(func() {
		for add := range additions {
			add()
		}
	})
	options.Logs = func(logs plog.Logs) error {
		additions <- func() { f.AddLogs(logs) }
		return nil
	}
	err := tracefile.Read(paths, options, func(td ptrace.Traces) error {
		additions <- func() { f.AddTraces(td) }
		return nil
	})
	close(additions)
	adder.Wait()
	clear(f.open)
	if err != nil && len(f.leftOut) > 0 {
		return fmt.Errorf("%w; %s", err, f.Warnings()[0])
	}
	return err
}

// AddRecords takes those of another source.
func (f *Files) AddRecords(records []*record.Record) { f.records = append(f.records, records...) }

// AddLogs takes the connector's records, and the events that emitters log.
func (f *Files) AddLogs(logs plog.Logs) {
	written, others := record.Read(logs)
	f.AddRecords(written)
	if others > 0 {
		out := record.NewWriter("", f.resolver, nil, client.Metadata{})
		out.AddEvents(logs)
		made, _ := record.Read(out.Logs)
		f.AddRecords(made)
	}
}

// AddTraces takes spans, whether or not a processor has seen them.
func (f *Files) AddTraces(td ptrace.Traces) {
	f.policy.RemoveUntrusted(td)
	var read facts.Span
	var at origin
	var resource pcommon.Resource
	for span := range pack.All(td) {
		if own := span.Origin.Resource.Resource(); own != resource {
			resource, at.service = own, record.Service(own)
			at.dimensions = record.DimensionsOf(f.resolver.Fallback(own, client.Metadata{}))
		}
		f.judge.Read(span, &read)
		read.Label = span.Name()
		read.Inherited = record.DimensionsOf(append(f.resolver.Own(span.Attributes()), f.resolver.Inherited(span.Attributes())...)).Pairs()
		if read.Role == facts.Model || read.Role == facts.UsageOnly {
			read.Results = dialect.Results(span.Span)
		}
		at.trace = span.TraceID()
		r := f.open[at]
		if r == nil {
			r = &record.Record{Event: record.FactsEvent, TraceID: at.trace, Service: at.service, Dimensions: at.dimensions, Options: &f.options}
			// Each has an id of its own, so that a span which is in a file twice is seen twice.
			r.ID = strconv.Itoa(len(f.records))
			f.open[at], f.records = r, append(f.records, r)
		}
		r.Time = max(r.Time, read.Start, read.End)
		r.Facts = facts.Append(r.Facts, &read)
	}
}

// AddFindings judges the traces, and adds the records of their findings.
func (f *Files) AddFindings() {
	byTrace := map[pcommon.TraceID][]*record.Record{}
	for _, r := range f.records {
		if r.Options != nil {
			byTrace[r.TraceID] = append(byTrace[r.TraceID], r)
		}
	}
	for id, records := range byTrace {
		for i, finding := range f.policy.Check(id, reduce.FileSpans(records)).Findings {
			attributes, _ := json.Marshal(struct {
				Rule     string      `json:"finding.rule"`
				Level    rules.Level `json:"finding.level"`
				Message  string      `json:"finding.message"`
				Repaired bool        `json:"finding.repaired"`
			}{finding.Rule.Name, finding.Rule.Level, finding.Message(), finding.Repaired}, jsontext.AllowInvalidUTF8(true)) // Nothing in it can fail.
			n := finding.Node
			f.records = append(f.records, &record.Record{
				ID: strconv.Itoa(i), Event: record.FindingEvent, Time: max(n.Start, n.End), TraceID: id, SpanID: n.ID,
				Service: n.Service, Dimensions: record.None, Attributes: string(attributes),
			})
		}
	}
}
