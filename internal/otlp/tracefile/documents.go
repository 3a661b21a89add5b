package tracefile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

var errPartialTrace = errors.New(`the trace was cut short by Tempo; to read the part that is here, remove "status" from the file`)

// format is one shape of JSON object that holds spans.
type format struct {
	matches func(field) bool
	convert func(*converter, field)
}

var (
	// lists gives the formats of an envelope's entries, by its folded key.
	lists = map[string][]format{
		"resourcespans": {{func(field) bool { return true }, (*converter).resourceSpans}},
		"batches":       {{isResourceSpans, (*converter).resourceSpans}},
		"data":          formats, "traces": formats,
	}
	// formats may stand alone, in an array, or in an API's list. The first match wins.
	formats = []format{
		{isPhoenixSpan, (*converter).phoenixSpan},
		{isConsoleSpan, (*converter).consoleSpan},
		{isJaegerTrace, (*converter).jaegerTrace},
		{isMLflowTrace, (*converter).mlflowTrace},
		{isLangfuseTrace, (*converter).langfuseTrace},
		{isLangfuseObservation, (*converter).langfuseObservation},
		{isClickHouseRow, (*converter).clickHouseRow},
		{isBareOTLPSpan, (*converter).bareOTLPSpan},
	}
)

// otherSignals maps the keys that mark other telemetry to its name.
var otherSignals = map[string]string{
	"resourcelogs": "logs", "resourcemetrics": "metrics", "resourceprofiles": "profiles",
	"severitynumber": "logs", // from Python's console exporter, and in ClickHouse
}

// documents walks JSON text: any number of objects, or arrays of them. It
// steps into the lists that make a document large, and holds one of their
// elements at a time.
type documents struct {
	*decoder
	*parser
	start  position // of the document
	spans  int      // read so far
	sawKey bool     // the text is JSON, not just something that starts with a bracket
}

func (d *decoder) readJSON(p *parser) error {
	docs := documents{decoder: d, parser: p}
	for {
		p.text.release(p.next())
		docs.start = p.text.start
		var err error
		switch first := p.tokens.PeekKind(); {
		case first == '{' || first == '[':
			err = docs.readDocument()
		case len(p.text.held) > 0:
			err = fmt.Errorf("%s: %w: expected { or [ to start a document", docs.start, errSyntax)
		case errors.Is(p.text.err, io.EOF):
			return nil
		default:
			err = fmt.Errorf("%s: %w", docs.start, p.text.err)
		}
		if err != nil {
			return docs.describe(err)
		}
	}
}

// describe adds to an error what the parser cannot know.
func (d *documents) describe(err error) error {
	isSyntax, line := errors.Is(err, errSyntax), d.start.line
	switch {
	case isSyntax && !d.sawSpans && (!d.sawKey || d.otherJSON != nil):
		return fmt.Errorf("%w: %w", errUnknownFormat, err)
	case (isSyntax || errors.Is(err, errCutOff)) && !strings.HasPrefix(err.Error(), fmt.Sprintf("line %d,", line)):
		// A line that was cut short may only show in the lines after it.
		return fmt.Errorf("%w (the document starts on line %d)", err, line)
	default:
		return err
	}
}

// readDocument reads an object, or an array of documents.
func (d *documents) readDocument() error {
	defer d.discardAfter()()
	if d.tokens.PeekKind() == '[' {
		_, err := d.container(func(*key) (node, error) { return node{}, d.readDocument() })
		return err
	}
	before, isEnvelope := d.spans, false
	read, err := d.readObject(&isEnvelope)
	document := field{&read, "a document"}
	switch {
	case err != nil:
		return err
	case !isEnvelope:
		err = d.convert(document, formats)
	case d.spans > before && document.get("status").text == "PARTIAL":
		err = fmt.Errorf("%s: %w", d.start, errPartialTrace)
	}
	if d.sawSpans {
		d.gaps.notice(document, d.spans-before)
	}
	return err
}

// readObject converts the lists of an envelope as they come, and returns the other members.
func (d *documents) readObject(isEnvelope *bool) (node, error) {
	if d.tokens.PeekKind() != '{' {
		return d.value()
	}
	return d.container(func(name *key) (node, error) {
		d.sawKey = true
		switch first, entries := d.tokens.PeekKind(), lists[name.folded]; {
		case entries != nil && first == '[':
			*isEnvelope = true
			_, err := d.container(func(*key) (node, error) { return node{}, d.readEntry(entries) })
			return node{}, err
		case name.folded == "resourcelogs" && first == '[' && d.visitLogs != nil:
			*isEnvelope = true
			_, err := d.container(func(*key) (node, error) { return node{}, d.readLogsEntry() })
			return node{}, err
		case name.folded == "trace" || name.folded == "result":
			return d.readObject(isEnvelope)
		case name.folded == "resourcespans" && first != 'n' && first != 0:
			return node{}, fmt.Errorf("%s: resourceSpans must be an array", d.text.position(d.tokens.InputOffset()))
		case name.folded == "resourcespans":
			*isEnvelope = true
		case otherSignals[name.folded] != "":
			*isEnvelope = true
			d.passOverSignal(d.start.String(), otherSignals[name.folded])
		}
		return d.value()
	})
}

func (d *documents) readEntry(among []format) error {
	defer d.discardAfter()()
	entry, err := d.value()
	if err != nil {
		return err
	}
	return d.convert(field{&entry, "an entry"}, among)
}

func (d *documents) faultOf(c *converter) error {
	return fmt.Errorf("%s: %s", d.text.position(c.faultOffset), c.fault)
}

// convert emits the spans of a value that is in one of the formats, or wraps one.
func (d *documents) convert(f field, among []format) error {
	for _, format := range among {
		if !format.matches(f) {
			continue
		}
		c := converter{batch: ptrace.NewTraces()}
		if format.convert(&c, f); c.fault != "" {
			return d.faultOf(&c)
		}
		d.spans += c.batch.SpanCount()
		d.gaps.warn(c.warning)
		return d.emit(c.batch)
	}
	if inner := f.get("trace", "result"); inner.kind == '{' {
		return d.convert(inner, among)
	}
	if f.kind == '{' && len(f.items) == 0 { // An empty batch is written as {}.
		return nil
	}
	return d.passOverJSON(d.text.position(f.offset))
}
