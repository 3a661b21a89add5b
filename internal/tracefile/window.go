package tracefile

import (
	"errors"
	"fmt"
	"io"
)

// position is a place in JSON text. Lines and columns count from 1, and
// columns count bytes.
type position struct {
	offset       int64
	line, column int64
}

func (p position) String() string { return fmt.Sprintf("line %d, column %d", p.line, p.column) }

// after returns the position that follows text, if text starts at p.
func (p position) after(text string) position {
	for i := range len(text) {
		p.column++
		if text[i] == '\n' {
			p.line, p.column = p.line+1, 1
		}
	}
	p.offset += int64(len(text))
	return p
}

// window is a sliding view of a stream. It holds everything read since the
// last call to release, up to a limit.
type window struct {
	source io.Reader
	limit  int
	err    error // why no more can be read: io.EOF at a clean end

	buffer []byte
	start  int64 // offset in the stream of buffer[0]
	held   int   // index of the first byte still needed
	next   int   // index of the first byte not consumed
}

func (w *window) offset() int64 { return w.start + int64(w.next) }

// release lets go of everything consumed so far.
func (w *window) release() { w.held = w.next }

// since returns what was consumed from p on. p must not have been released,
// and the bytes are valid until more is read.
func (w *window) since(p position) []byte { return w.buffer[p.offset-w.start : w.next] }

// peek returns the next byte without consuming it, or 0 if there is none.
func (w *window) peek() byte {
	if w.next < len(w.buffer) || w.fill() {
		return w.buffer[w.next]
	}
	return 0
}

// exhausted reports whether everything readable has been consumed.
func (w *window) exhausted() bool { return w.next == len(w.buffer) && !w.fill() }

// ended reports whether the stream has been consumed to a clean end.
func (w *window) ended() bool { return w.exhausted() && errors.Is(w.err, io.EOF) }

// fill reads more, and reports whether it got any.
func (w *window) fill() bool {
	if w.err != nil {
		return false
	}
	if len(w.buffer) == cap(w.buffer) {
		if len(w.buffer)-w.held >= w.limit {
			w.err = tooLarge("one JSON value", w.limit)
			return false
		}
		w.slide()
	}
	var n int
	n, w.err = io.ReadAtLeast(w.source, w.buffer[len(w.buffer):cap(w.buffer)], 1)
	w.buffer = w.buffer[:len(w.buffer)+n]
	if w.err != nil && !errors.Is(w.err, io.EOF) {
		w.err = readFailure(w.err)
	}
	return n > 0
}

// slide makes room by dropping released bytes. It doubles a buffer that would
// stay over half full, which keeps the cost of copying linear.
func (w *window) slide() {
	kept := w.buffer[w.held:]
	room := w.buffer[:0]
	if len(kept) >= cap(room)/2 && cap(room) < w.limit {
		room = make([]byte, 0, min(max(2*cap(room), readBufferBytes), w.limit))
	}
	room = append(room, kept...)
	w.buffer = room
	w.start += int64(w.held)
	w.next -= w.held
	w.held = 0
}
