package tracefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// position is a place in JSON text. Lines and columns count from 1, and columns count bytes.
type position struct{ offset, line, column int64 }

func (p position) String() string { return fmt.Sprintf("line %d, column %d", p.line, p.column) }

// Python writes NaN and Infinity, which JSON lacks. They reach the tokenizer as
// numbers of the same length that no encoder writes.
const (
	nanStandIn      = "0E0"
	infinityStandIn = "1e999999"
	// lookahead keeps back the end of what was read, which may be the start of either word.
	lookahead = len(infinityStandIn) - 1
)

// text feeds the tokenizer. It holds what was read since the last release, to
// turn offsets into lines and to bound the size of one value.
type text struct {
	source io.Reader
	limit  int
	err    error // why no more can be read

	held   []byte // the end of buffer
	buffer []byte
	start  position // of held[0]
	// given and searched are how much of held has gone to the tokenizer, and has been searched for Python's words.
	given, searched int
	inString        bool // at searched
}

// release lets go of the text before an offset, which lies between tokens.
func (t *text) release(offset int64) {
	n := int(offset - t.start.offset)
	t.start, t.held, t.given, t.searched = t.position(offset), t.held[n:], t.given-n, t.searched-n
	if t.searched < 0 {
		t.searched, t.inString = 0, false
	}
}

func (t *text) position(offset int64) position {
	before, p := t.held[:min(max(0, offset-t.start.offset), int64(len(t.held)))], t.start
	p.offset, p.column = p.offset+int64(len(before)), p.column+int64(len(before))
	if lines := bytes.Count(before, []byte("\n")); lines > 0 {
		p.line, p.column = p.line+int64(lines), int64(len(before)-bytes.LastIndexByte(before, '\n'))
	}
	return p
}

func (t *text) end() int64 { return t.start.offset + int64(len(t.held)) }

// ready is the end of what may be given.
func (t *text) ready() int {
	if t.err != nil {
		return len(t.held)
	}
	return max(0, len(t.held)-lookahead)
}

func (t *text) Read(p []byte) (int, error) {
	for t.given >= t.ready() {
		if t.err != nil {
			return 0, t.err
		}
		t.fill()
	}
	n := copy(p, t.held[t.given:t.ready()])
	t.given += n
	return n, nil
}

func (t *text) fill() {
	if len(t.held) >= t.limit {
		t.err = tooLarge("one JSON value", t.limit)
		return
	}
	if len(t.held) == cap(t.held) {
		t.buffer = slices.Grow(t.buffer[:0], 2*len(t.held)+min(int(t.end())+512, 4*readBufferBytes))
		t.held = append(t.buffer, t.held...)
	}
	n, err := t.source.Read(t.held[len(t.held):min(cap(t.held), len(t.held)+readBufferBytes)])
	if t.held, t.err = t.held[:len(t.held)+n], err; err != nil && !errors.Is(err, io.EOF) {
		t.err = readFailure(err)
	}
	if fresh := t.held[t.given:]; bytes.Contains(fresh, []byte("NaN")) || bytes.Contains(fresh, []byte("Infinity")) {
		t.replacePythonWords()
	}
}

func (t *text) replacePythonWords() {
	for end := t.ready(); t.searched < end; t.searched++ {
		switch rest := t.held[t.searched:]; {
		case rest[0] == '"':
			t.inString = !t.inString
		case t.inString && rest[0] == '\\':
			t.searched++
		case t.inString:
		case bytes.HasPrefix(rest, []byte("NaN")):
			copy(rest, nanStandIn)
		case bytes.HasPrefix(rest, []byte("Infinity")):
			copy(rest, infinityStandIn)
		}
	}
}
