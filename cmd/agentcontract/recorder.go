package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
)

const likelyCauses = `Likely causes:
  - Tracing is not turned on. In Python, install an instrumentation for your framework and
    start the program with opentelemetry-instrument. docs/reference/frameworks.md has the lines for each.
  - The exporter's endpoint is set in code, so it ignores OTEL_EXPORTER_OTLP_ENDPOINT.
  - The program ended before it sent its spans. Shut the tracer provider down on exit.
  - The program runs in a container or on another machine, where this loopback port is out of reach`

// recorder takes what the command of run sends.
type recorder struct {
	files *source.Files
	// file, if set, gets each request as one line of OTLP JSON.
	file     io.Writer
	writeErr error

	spans, logs, refused int
	firstRefusal         error
}

func (r *recorder) Traces(td ptrace.Traces) {
	if td.SpanCount() == 0 {
		return
	}
	r.spans += td.SpanCount()
	if r.file != nil {
		r.writeLine((&ptrace.JSONMarshaler{}).MarshalTraces(td))
	}
	r.files.AddTraces(td)
}

func (r *recorder) Logs(ld plog.Logs) {
	r.logs += ld.LogRecordCount()
	if r.file != nil && ld.LogRecordCount() > 0 {
		r.writeLine((&plog.JSONMarshaler{}).MarshalLogs(ld))
	}
	r.files.AddLogs(ld)
}

func (r *recorder) Refused(why error) {
	r.refused++
	r.firstRefusal = cmp.Or(r.firstRefusal, why)
}

func (r *recorder) writeLine(line []byte, err error) {
	if err == nil {
		_, err = r.file.Write(append(line, '\n'))
	}
	if err != nil && r.writeErr == nil {
		r.writeErr = fmt.Errorf("--record: %w", err)
	}
}

// warnings say why spans may be missing.
func (r *recorder) warnings() []string {
	if r.refused == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d of the command's requests could not be read. The first: %v", r.refused, r.firstRefusal)}
}

// problem says why what was received cannot stand for the run, if it cannot.
func (r *recorder) problem() error {
	var missing error
	switch {
	case r.refused > 0:
		missing = errors.New(r.warnings()[0])
	case r.spans == 0 && r.logs > 0:
		missing = fmt.Errorf("nothing was checked: the command sent logs, but no span. %s", likelyCauses)
	case r.spans == 0:
		missing = fmt.Errorf("nothing was checked: the command sent no span. %s", likelyCauses)
	}
	return errors.Join(missing, r.writeErr)
}
