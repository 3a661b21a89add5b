package tracefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// The file exporter writes protobuf, and anything that it compresses batch by
// batch, as frames: a 4-byte big-endian length, then that many bytes.
const frameHeaderBytes = 4

// maxEmptyFrames tells the odd empty batch from the run of zeros that a crash
// can leave where data should be.
const maxEmptyFrames = 16

// frameOffset is the place of a frame in its file.
type frameOffset int64

func (o frameOffset) String() string { return fmt.Sprintf("frame at byte %d", int64(o)) }

// startsWithFrame reports whether head begins with a length within the limit,
// which no text does, followed by the start of a batch.
func startsWithFrame(head []byte) bool {
	for bytes.HasPrefix(head, make([]byte, frameHeaderBytes)) {
		head = head[frameHeaderBytes:]
	}
	if len(head) <= frameHeaderBytes {
		return len(head) > 0 && head[0] == 0 // Cut off in its first header.
	}
	if binary.BigEndian.Uint32(head) > maxFrameBytes {
		return false
	}
	first := head[frameHeaderBytes]
	return first == resourceSpansTag || first == '{' || first == zstdMagic[0]
}

func (d *decoder) readFrames(source io.Reader) error {
	inflater, err := newZstdReader(nil)
	if err != nil {
		return err
	}
	defer inflater.Close()

	frames := frameReader{source: source, inflater: inflater}
	for {
		place := frames.offset
		batch, err := frames.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case bytes.HasPrefix(batch, []byte("{")):
			err = d.readJSON(newBytesScanner(batch))
		default:
			err = d.readProtobuf(batch, place)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
	}
}

type frameReader struct {
	source   io.Reader
	inflater *zstd.Decoder
	offset   frameOffset
	emptyRun int
	frame    bytes.Buffer
	inflated []byte
}

// next returns the next batch, decompressed, or io.EOF after the last. The
// bytes are valid until the following call.
func (r *frameReader) next() ([]byte, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(r.source, header[:]); errors.Is(err, io.EOF) {
		return nil, io.EOF
	} else if err != nil {
		return nil, readFailure(err)
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > maxFrameBytes {
		return nil, fmt.Errorf("its length is damaged, or %w", tooLarge("it", maxFrameBytes))
	}
	if size > 0 {
		r.emptyRun = 0
	} else if r.emptyRun++; r.emptyRun > maxEmptyFrames {
		return nil, errors.New("a run of zero bytes stands where batches should be")
	}

	// The buffer grows with what arrives, so a false length costs no memory.
	r.frame.Reset()
	if n, err := io.CopyN(&r.frame, r.source, size); err != nil {
		return nil, fmt.Errorf("%w after %d of %d bytes", readFailure(err), n, size)
	}
	r.offset += frameOffset(frameHeaderBytes + size)
	if !bytes.HasPrefix(r.frame.Bytes(), zstdMagic) {
		return r.frame.Bytes(), nil
	}

	var err error
	r.inflated, err = r.inflater.DecodeAll(r.frame.Bytes(), r.inflated[:0])
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, tooLarge("the decompressed batch", maxFrameBytes)
	case err != nil:
		return nil, fmt.Errorf("damaged zstd data: %w", err)
	}
	return r.inflated, nil
}
