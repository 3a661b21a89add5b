package tracefile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxValueBytes bounds one JSON value that is held whole: a resource's
	// spans, one trace or one span. It leaves room for a trace of
	// 100,000 spans with prompts.
	maxValueBytes = 512 << 20
	// maxFrameBytes bounds one batch from the file exporter. OTLP receivers
	// accept 4 to 20 MiB by default.
	maxFrameBytes = 128 << 20
	// maxDepth bounds nesting, because decoders recurse.
	maxDepth = 256
	// maxCompressionLayers allows for an archived copy of compressed output.
	maxCompressionLayers = 3

	readBufferBytes = 64 << 10
	sniffBytes      = 128
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// decoder is the state of reading one file.
type decoder struct {
	visit func(ptrace.Traces) error
	// visitLogs is nil if logs are passed over.
	visitLogs func(plog.Logs) error
	gaps      *gaps // shared by all the files of one Read

	sawSpans bool
	// otherSignal names the first logs or metrics seen. They are passed over,
	// since one file exporter may serve several pipelines.
	otherSignal error
	// otherJSON is the first document of unknown shape. Alone, it makes the
	// file something else; beside spans, it may be spans that we would lose.
	otherJSON error
}

// decode visits the spans of one file, and fails if there are none.
func decode(source io.Reader, gaps *gaps, visit func(ptrace.Traces) error, visitLogs func(plog.Logs) error) error {
	d := decoder{visit: visit, visitLogs: visitLogs, gaps: gaps}
	if err := d.readStream(source, 0); err != nil || d.sawSpans {
		return err
	}
	return fmt.Errorf("%w: %w", errNoSpans, cmp.Or(d.otherJSON, d.otherSignal, errors.New("the file is empty, or every batch in it is")))
}

// readStream picks a reader by the first bytes of source, which has come
// through so many layers of decompression.
func (d *decoder) readStream(source io.Reader, layers int) error {
	in := bufio.NewReaderSize(source, readBufferBytes)
	head, err := in.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("byte %d: %w", len(head), readFailure(err))
	}

	switch {
	case layers > maxCompressionLayers:
		return fmt.Errorf("byte 0: compressed more than %d times", maxCompressionLayers)
	case bytes.HasPrefix(head, gzipMagic):
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("gzip header: %w", readFailure(err))
		}
		return d.readInflated("gzip", inflated, layers)
	case bytes.HasPrefix(head, zstdMagic):
		inflated, err := newZstdReader(in)
		if err != nil {
			return err
		}
		defer inflated.Close()
		return d.readInflated("zstd", inflated, layers)
	case startsWithFrame(head):
		return d.readFrames(in)
	default:
		text := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
		return d.readJSON(newParser(text, maxValueBytes))
	}
}

// readInflated says that the place in an error counts decompressed data.
func (d *decoder) readInflated(compression string, inflated io.Reader, layers int) error {
	if err := d.readStream(inflated, layers+1); err != nil {
		return fmt.Errorf("in the %s data: %w", compression, err)
	}
	return nil
}

// newZstdReader returns a decoder that starts no goroutine, and whose window
// and one-shot output are bounded.
func newZstdReader(source io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrameBytes))
}

// emit hands a batch to the caller.
func (d *decoder) emit(batch ptrace.Traces) error {
	if batch.SpanCount() == 0 {
		return nil
	}
	d.sawSpans = true
	if d.otherJSON != nil {
		return d.otherJSON
	}
	if err := d.visit(batch); err != nil {
		return visitError{err}
	}
	return nil
}

// passOverSignal notes that the file holds logs, metrics or profiles at place.
func (d *decoder) passOverSignal(place, signal string) {
	if d.otherSignal == nil {
		d.otherSignal = fmt.Errorf("%s: these are %s, not traces", place, signal)
	}
}

// passOverJSON notes JSON of unknown shape, and fails if the file has spans.
func (d *decoder) passOverJSON(place position) error {
	if d.otherJSON == nil {
		d.otherJSON = fmt.Errorf("%s: %w", place, errOtherJSON)
	}
	if d.sawSpans {
		return d.otherJSON
	}
	return nil
}
