package tracefile

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// errSyntax marks text that breaks JSON's grammar.
var errSyntax = errors.New("invalid JSON")

// scanner checks a stream of JSON and finds where its values end, without
// building them. Unlike encoding/json's decoder it passes over each byte once,
// counts lines, bounds what it holds, and quotes nothing in its errors.
type scanner struct {
	window
	line      int64
	lineStart int64 // offset of the current line's first byte
	depth     int
}

func newScanner(source io.Reader, limit int) *scanner {
	return &scanner{window: window{source: source, limit: limit}, line: 1}
}

func newBytesScanner(text []byte) *scanner {
	return &scanner{window: window{buffer: text, err: io.EOF}, line: 1}
}

func (s *scanner) position() position {
	return position{offset: s.offset(), line: s.line, column: s.offset() - s.lineStart + 1}
}

// unexpected describes why the next byte is not what was expected.
func (s *scanner) unexpected(expected string) error {
	switch {
	case s.ended():
		return fmt.Errorf("%s: %w", s.position(), errCutOff)
	case s.exhausted():
		return fmt.Errorf("%s: %w", s.position(), s.err)
	default:
		return fmt.Errorf("%s: %w: expected %s", s.position(), errSyntax, expected)
	}
}

// skipSpace consumes white space and returns the next byte, as peek does.
func (s *scanner) skipSpace() byte {
	for {
		switch c := s.peek(); c {
		case '\n':
			s.next++
			s.line++
			s.lineStart = s.offset()
		case ' ', '\t', '\r':
			s.next++
		default:
			return c
		}
	}
}

// accept consumes the next byte if it is one of set.
func (s *scanner) accept(set string) bool {
	if strings.IndexByte(set, s.peek()) < 0 {
		return false
	}
	s.next++
	return true
}

// skipValue consumes one value.
func (s *scanner) skipValue() error {
	switch s.skipSpace() {
	case '"':
		return s.skipString()
	case '{':
		return s.eachMember(func([]byte) error { return s.skipValue() })
	case '[':
		return s.eachElement(s.skipValue)
	case 't':
		return s.skipWord("true")
	case 'f':
		return s.skipWord("false")
	case 'n':
		return s.skipWord("null")
	case 'N':
		return s.replaceWord("NaN", nanStandIn)
	default:
		return s.skipNumber()
	}
}

// eachElement consumes the array that starts at the next byte. read must
// consume one value.
func (s *scanner) eachElement(read func() error) error {
	return s.eachItem(']', "a comma or ]", read)
}

// eachMember consumes the object that starts at the next byte. read must
// consume one value; the key, in its quotes, is valid until it does.
func (s *scanner) eachMember(read func(quotedKey []byte) error) error {
	return s.eachItem('}', "a comma or }", func() error {
		if s.peek() != '"' {
			return s.unexpected("a key in double quotes")
		}
		start := s.position()
		if err := s.skipString(); err != nil {
			return err
		}
		length := s.offset() - start.offset
		if s.skipSpace() != ':' {
			return s.unexpected("a colon")
		}
		s.next++
		s.skipSpace()
		return read(s.since(start)[:length])
	})
}

func (s *scanner) eachItem(closer byte, expected string, read func() error) error {
	if s.depth == maxDepth {
		return fmt.Errorf("%s: %w", s.position(), errTooDeep)
	}
	s.next++
	s.depth++
	for first := true; s.skipSpace() != closer; first = false {
		if !first {
			if s.peek() != ',' {
				return s.unexpected(expected)
			}
			s.next++
			s.skipSpace()
		}
		if err := read(); err != nil {
			return err
		}
	}
	s.next++
	s.depth--
	return nil
}

// isPlain marks the bytes that stand for themselves in a string.
var isPlain = func() (table [256]bool) {
	for c := int(' '); c < len(table); c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func (s *scanner) skipString() error {
	s.next++
	for {
		// Most of a trace file's bytes pass through this loop.
		buffer, i := s.buffer, s.next
		for i < len(buffer) && isPlain[buffer[i]] {
			i++
		}
		s.next = i

		switch c := s.peek(); {
		case c == '"':
			s.next++
			return nil
		case c == '\\':
			s.next++
			if err := s.skipEscape(); err != nil {
				return err
			}
		case !isPlain[c]:
			return s.unexpected("a closing quote, not a line break or control character")
		}
	}
}

func (s *scanner) skipEscape() error {
	switch s.peek() {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		s.next++
		return nil
	case 'u':
		s.next++
		for range 4 {
			if !s.accept("0123456789abcdefABCDEF") {
				return s.unexpected(`four hex digits after \u`)
			}
		}
		return nil
	default:
		return s.unexpected("an escape after the backslash")
	}
}

func (s *scanner) skipWord(word string) error {
	for i := range len(word) {
		if !s.accept(word[i : i+1]) {
			return s.unexpected("a value")
		}
	}
	return nil
}

// Python writes NaN and Infinity, which JSON lacks and gjson misreads. The
// scanner overwrites each with text of the same length that gjson takes for a
// number, and that fieldReader.float understands.
const (
	nanStandIn      = "0/0"
	infinityStandIn = "1e999999"
)

func (s *scanner) replaceWord(word, standIn string) error {
	if err := s.skipWord(word); err != nil {
		return err
	}
	copy(s.buffer[s.next-len(word):s.next], standIn)
	return nil
}

func (s *scanner) skipNumber() error {
	s.accept("-")
	if s.peek() == 'I' {
		return s.replaceWord("Infinity", infinityStandIn)
	}
	if !s.accept("0") && !s.skipDigits() {
		return s.unexpected("a value")
	}
	if s.accept(".") && !s.skipDigits() {
		return s.unexpected("a digit")
	}
	if s.accept("eE") {
		s.accept("+-")
		if !s.skipDigits() {
			return s.unexpected("a digit")
		}
	}
	return nil
}

// skipDigits consumes digits, and reports whether there were any.
func (s *scanner) skipDigits() bool {
	start := s.offset()
	for c := s.peek(); '0' <= c && c <= '9'; c = s.peek() {
		s.next++
	}
	return s.offset() > start
}
