package tracefile

import (
	"errors"
	"fmt"
	"io"
)

var (
	// errNoSpans marks a sound file that holds something else, or nothing.
	errNoSpans = errors.New("no spans")
	// errUnknownFormat marks a file that does not begin as any known format.
	errUnknownFormat = errors.New("not in a known trace format")
	// errOtherJSON marks sound JSON in none of the known shapes.
	errOtherJSON = errors.New("this JSON is not OTLP, Python console output, or an export of Jaeger, Tempo, Langfuse, MLflow, Phoenix or ClickHouse")

	errSyntax = errors.New("invalid JSON")
	errCutOff = errors.New("the data is cut off")
)

// visitError carries an error from the caller's visit function. It does not
// unwrap, so that it is never mistaken for a fault in the file.
type visitError struct{ error }

// readFailure describes an error from a file or a decompressor.
func readFailure(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutOff
	}
	return fmt.Errorf("cannot be read: %w", err)
}

// tooLarge describes a part of a file that is over its limit.
func tooLarge(part string, limit int) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; write the spans in smaller batches", part, limit>>20)
}
