package tracefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/klauspost/compress/zstd"
)

// The file exporter writes protobuf, and anything that it compresses batch by
// batch, as frames: a 4-byte big-endian length, then that many bytes.
const frameHeaderBytes = 4

// maxEmptyFrames tells the odd empty batch from the run of zeros that a crash
// can leave where data should be.
const maxEmptyFrames = 16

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

	var frame bytes.Buffer
	for offset, emptyRun := 0, 0; ; offset += frameHeaderBytes + frame.Len() {
		place := "frame at byte " + strconv.Itoa(offset)
		err := nextFrame(source, &frame)
		if emptyRun++; frame.Len() > 0 {
			emptyRun = 0
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case emptyRun > maxEmptyFrames:
			err = errors.New("a run of zero bytes stands where batches should be")
		default:
			err = d.readBatch(frame.Bytes(), inflater, place)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
	}
}

// nextFrame replaces the content of frame, or returns io.EOF after the last.
func nextFrame(source io.Reader, frame *bytes.Buffer) error {
	var size uint32
	switch err := binary.Read(source, binary.BigEndian, &size); {
	case errors.Is(err, io.EOF):
		return io.EOF
	case err != nil:
		return readFailure(err)
	case size > maxFrameBytes:
		return fmt.Errorf("its length is damaged, or %w", tooLarge("it", maxFrameBytes))
	}
	frame.Reset() // It grows with what arrives, so a false length costs no memory.
	if n, err := io.CopyN(frame, source, int64(size)); err != nil {
		return fmt.Errorf("%w after %d of %d bytes", readFailure(err), n, size)
	}
	return nil
}

func (d *decoder) readBatch(batch []byte, inflater *zstd.Decoder, place string) (err error) {
	if bytes.HasPrefix(batch, zstdMagic) {
		if batch, err = inflater.DecodeAll(batch, nil); errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return tooLarge("the decompressed batch", maxFrameBytes)
		} else if err != nil {
			return fmt.Errorf("damaged zstd data: %w", err)
		}
	}
	if bytes.HasPrefix(batch, []byte("{")) {
		return d.readJSON(newParser(bytes.NewReader(batch), maxValueBytes))
	}
	return d.readProtobuf(batch, place)
}
