package tracefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// node is a JSON value. The zero node is an absent one.
type node struct {
	kind   jsontext.Kind
	offset int64
	key    *key   // if it is a member of an object
	text   string // a string's content, or another scalar as it is written
	items  []node // an array's elements, or an object's members
}

// key is a member's name. Folding makes resourceSpans, resource_spans and Resource.Spans one.
type key struct{ written, folded string }

var separators = strings.NewReplacer("_", "", ".", "")

// maxKeys bounds the names that a parser remembers.
const maxKeys = 4096

// parser builds trees from a stream of JSON.
type parser struct {
	text     text
	tokens   *jsontext.Decoder
	keys     map[string]*key
	open     []node // the items so far of every open array and object
	arena    []node // where the items of closed ones are kept
	unquoted []byte
}

func newParser(source io.Reader, limit int) *parser {
	p := &parser{text: text{source: source, limit: limit, start: position{line: 1, column: 1}}, keys: map[string]*key{}}
	p.tokens = jsontext.NewDecoder(&p.text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return p
}

// next is the offset of the next token, or of the separator before it.
func (p *parser) next() int64 {
	p.tokens.PeekKind()
	unread := p.tokens.UnreadBuffer()
	return p.tokens.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, " \t\r\n")))
}

// value reads the next value whole.
func (p *parser) value() (node, error) {
	kind := p.tokens.PeekKind()
	if kind == '{' || kind == '[' {
		return p.container(func(*key) (node, error) { return p.value() })
	}
	raw, err := p.tokens.ReadValue()
	if err != nil {
		return node{}, p.explain(err)
	}
	return node{kind: kind, offset: p.tokens.InputOffset() - int64(len(raw)), text: p.content(raw)}, nil
}

// container reads the array or object that comes next. item reads each element
// or member's value, and returns the zero node to keep none.
func (p *parser) container(item func(*key) (node, error)) (node, error) {
	opening, err := p.tokens.ReadToken()
	if err != nil {
		return node{}, p.explain(err)
	}
	n, first := node{kind: opening.Kind(), offset: p.tokens.InputOffset() - 1}, len(p.open)
	if p.tokens.StackDepth() > maxDepth {
		return n, fmt.Errorf("%s: %w", p.text.position(n.offset), errTooDeep)
	}
	for next := p.tokens.PeekKind(); next != '}' && next != ']'; next = p.tokens.PeekKind() {
		var name *key
		if n.kind == '{' {
			if name, err = p.key(); err != nil {
				return n, err
			}
		}
		read, err := item(name)
		if err != nil {
			return n, err
		}
		if read.key = name; read.kind != 0 {
			p.open = append(p.open, read)
		}
	}
	if _, err := p.tokens.ReadToken(); err != nil {
		return n, p.explain(err)
	}
	n.items, p.open = p.keep(p.open[first:]), p.open[:first]
	return n, nil
}

// keep copies items to the arena, which spares an allocation for each container.
func (p *parser) keep(items []node) []node {
	if len(items) > cap(p.arena)-len(p.arena) {
		p.arena = make([]node, 0, max(len(items), min(2*cap(p.arena), 1<<16), 64))
	}
	p.arena = append(p.arena, items...)
	return p.arena[len(p.arena)-len(items):]
}

// discardAfter releases the text so far. The function that it returns frees the nodes read since for reuse.
func (p *parser) discardAfter() func() {
	p.text.release(p.next())
	before := p.arena
	return func() {
		if cap(p.arena) > cap(before) {
			before = p.arena[:0] // A larger arena has none of the earlier nodes.
		}
		p.arena = before
	}
}

func (p *parser) key() (*key, error) {
	raw, err := p.tokens.ReadValue()
	if err != nil {
		return nil, p.explain(err)
	}
	name := p.keys[string(raw)]
	if name == nil {
		written := p.content(raw)
		name = &key{written, strings.ToLower(separators.Replace(written))}
		if len(p.keys) < maxKeys && len(raw) < 256 {
			p.keys[string(raw)] = name
		}
	}
	return name, nil
}

func (p *parser) content(raw jsontext.Value) string {
	switch {
	case raw[0] != '"':
		return string(raw)
	case bytes.IndexByte(raw, '\\') < 0:
		return string(raw[1 : len(raw)-1])
	}
	p.unquoted, _ = jsontext.AppendUnquote(p.unquoted[:0], raw) // It replaces what is not Unicode, and goes on.
	return string(p.unquoted)
}

// quotedInput matches the part of the tokenizer's messages that quotes the input.
var quotedInput = regexp.MustCompile("^(invalid character) '.+?'( .*)|^(invalid [a-z ]+) [\"`].*")

// explain gives an error of the tokenizer's its place.
func (p *parser) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if isSyntax && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: %w: %s", p.text.position(syntax.ByteOffset), errSyntax, quotedInput.ReplaceAllString(syntax.Err.Error(), "$1$2$3"))
	}
	if err = p.text.err; errors.Is(err, io.EOF) {
		err = errCutOff
	}
	return fmt.Errorf("%s: %w", p.text.position(p.text.end()), err)
}
