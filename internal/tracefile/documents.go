package tracefile

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

var errPartialTrace = errors.New(`the trace was cut short by Tempo; to read the part that is here, remove "status" from the file`)

// conversion turns one JSON value, known to be well formed, into spans. It
// returns errOtherJSON for a value that is not in its format at all.
type conversion func(text []byte) (ptrace.Traces, error)

// documents walks JSON text: any number of objects, or arrays of them. It
// steps into the lists that make a document large, and holds one of their
// elements at a time.
type documents struct {
	*decoder
	scanner *scanner
	sawKey  bool // the text is JSON, not just something that starts with a bracket
}

func (d *decoder) readJSON(s *scanner) error {
	docs := documents{decoder: d, scanner: s}
	for s.skipSpace(); !s.ended(); s.skipSpace() {
		start := s.position()
		if c := s.peek(); c != '{' && c != '[' {
			return docs.explain(s.unexpected("{ or [ to start a document"), start)
		}
		if err := docs.readDocument(); err != nil {
			return docs.explain(err, start)
		}
	}
	return nil
}

// explain adds to an error in the document at start what the scanner cannot know.
func (d *documents) explain(err error, start position) error {
	isSyntax := errors.Is(err, errSyntax)
	switch {
	case isSyntax && !d.sawSpans && (!d.sawKey || d.otherJSON != nil):
		return fmt.Errorf("%w: %w", errUnknownFormat, err)
	case (isSyntax || errors.Is(err, errCutOff)) && start.line != d.scanner.line:
		// A line that was cut short may only show in the lines after it.
		return fmt.Errorf("%w (the document starts on line %d)", err, start.line)
	default:
		return err
	}
}

func (d *documents) readDocument() error {
	s := d.scanner
	s.release()
	switch s.peek() {
	case '[':
		return s.eachElement(d.readDocument)
	case '{':
		return d.readObject()
	default:
		start := s.position()
		if err := s.skipValue(); err != nil {
			return err
		}
		return d.passOverJSON(start)
	}
}

// readObject reads an object by its keys, which may come in any order.
func (d *documents) readObject() error {
	s := d.scanner
	start := s.position()
	// An envelope is an object that holds batches, as opposed to being one.
	var isEnvelope, hasKeys bool
	var partial error

	err := s.eachMember(func(quotedKey []byte) error {
		d.sawKey, hasKeys = true, true
		place := s.position()
		key := foldKey(gjson.ParseBytes(quotedKey).Str)
		switch first := s.peek(); {
		case key == "resourcespans":
			isEnvelope = true
			return d.readList(d.otlp.convert)
		case key == "batches" && first == '[':
			isEnvelope = true
			return d.readList(d.otlp.convertTempoBatch)
		case key == "data" && first == '[':
			isEnvelope = true
			return d.readList(convertJaegerTrace)
		case (key == "trace" || key == "result") && first == '{':
			isEnvelope = true
			return d.readDocument()
		case otherSignals[key] != "":
			isEnvelope = true
			d.passOverSignal(start, otherSignals[key])
		}
		if err := s.skipValue(); err != nil {
			return err
		}
		if key == "status" && string(s.since(place)) == `"PARTIAL"` {
			partial = fmt.Errorf("%s: %w", place, errPartialTrace)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case isEnvelope && d.sawSpans:
		return partial
	case isEnvelope || !hasKeys: // An empty batch is written as {}.
		return nil
	default:
		return d.convertSince(start, convertBareObject)
	}
}

// otherSignals maps the keys that mark other telemetry to its name.
var otherSignals = map[string]string{
	"resourcelogs":     "logs",
	"severitynumber":   "logs", // from Python's console exporter
	"resourcemetrics":  "metrics",
	"resourceprofiles": "profiles",
}

// readList converts each element of the array that starts at the next byte.
func (d *documents) readList(convert conversion) error {
	s := d.scanner
	switch s.peek() {
	case 'n':
		return s.skipWord("null")
	case '[':
		return s.eachElement(func() error {
			s.release()
			start := s.position()
			if err := s.skipValue(); err != nil {
				return err
			}
			return d.convertSince(start, convert)
		})
	default:
		start := s.position()
		if err := s.skipValue(); err != nil {
			return err
		}
		return fmt.Errorf("%s: resourceSpans must be an array", start)
	}
}

// convertSince converts and emits the value that was consumed from start on.
func (d *documents) convertSince(start position, convert conversion) error {
	text := d.scanner.since(start)
	batch, err := convert(text)
	if err == nil {
		return d.emit(batch)
	}
	if errors.Is(err, errOtherJSON) {
		return d.passOverJSON(start)
	}
	if field, ok := errors.AsType[*fieldError](err); ok {
		start = start.after(string(text[:field.offset]))
	}
	return fmt.Errorf("%s: %w", start, err)
}

// convertBareObject converts the formats that have no envelope.
func convertBareObject(text []byte) (ptrace.Traces, error) {
	batch, err := convertConsoleSpan(text)
	if errors.Is(err, errOtherJSON) {
		return convertJaegerTrace(text)
	}
	return batch, err
}
