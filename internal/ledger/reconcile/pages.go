package reconcile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

// page is what one answer of an API says of the others.
type page struct {
	file    *file
	hasMore bool
	// number and count are LiteLLM's.
	number, count int64
	// buckets is the time that it covers, if it lists even the buckets that are empty.
	buckets period
}

// readJSON reads pages or rows, one after the other or in a list.
func (f *file) readJSON(in io.Reader) error {
	decoder := jsontext.NewDecoder(in, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		if err := f.readValue(decoder); err != nil {
			if syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); isSyntax {
				return fmt.Errorf("the JSON is damaged or cut short at byte %d", syntax.ByteOffset)
			}
			return ignoreEOF(err)
		}
	}
}

func (f *file) readValue(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() == '{':
		return f.readObject(decoder)
	case token.Kind() != '[' || decoder.StackDepth() > 1:
		return errUnknownFormat
	}
	for err == nil && decoder.PeekKind() != ']' {
		err = f.readValue(decoder)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// readObject reads the rest of a page, whose data is never held whole, or of a row.
func (f *file) readObject(decoder *jsontext.Decoder) error {
	var p *page
	others := []byte{'{'}
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		member := len(others)
		others = append(append(others, name...), ':')
		if string(others[member:]) == `"data":` && decoder.PeekKind() == '[' {
			p, others = &page{file: f}, others[:member]
			err = f.readData(decoder, p)
		} else {
			var value jsontext.Value
			value, err = decoder.ReadValue()
			others = append(append(others, value...), ',')
		}
		if err != nil {
			return err
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	object := gjson.ParseBytes(append(bytes.TrimSuffix(others, []byte(",")), '}'))
	if p == nil && object.Get("error").Exists() {
		return errors.New("it is an API's error, and no report; see that the key is an admin's, and what the message says")
	}
	if p == nil {
		return f.readItem(object, &page{})
	}
	p.hasMore, p.number, p.count = object.Get("has_more").Bool(), object.Get("page").Int(), object.Get("total_pages").Int()
	f.pages = append(f.pages, p)
	return nil
}

func (f *file) readData(decoder *jsontext.Decoder, p *page) error {
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		var item jsontext.Value
		if item, err = decoder.ReadValue(); err == nil {
			err = f.readItem(gjson.ParseBytes(item), p)
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// readItem takes a bucket of results, or a row.
func (f *file) readItem(item gjson.Result, p *page) error {
	fields := item.Map()
	results, isBucket := fields["results"]
	if !isBucket {
		return f.addJSON(jsonRow(item.Raw, fields, nil))
	}
	bucket := jsonRow("", fields, nil)
	covered, of := period{bucket.time("start_time"), bucket.time("end_time")}, provider.OpenAI
	if !bucket.has("start_time") {
		covered, of = period{bucket.time("starting_at"), bucket.time("ending_at")}, provider.Anthropic
	}
	if bucket.fault != nil || covered.from == 0 || covered.to <= covered.from {
		return cmp.Or(bucket.fault, errUnknownFormat)
	}
	f.provider, f.buckets = of, append(f.buckets, covered)
	p.buckets = period{min(cmp.Or(p.buckets.from, covered.from), covered.from), max(p.buckets.to, covered.to)}
	for _, result := range results.Array() {
		if err := f.addJSON(jsonRow(fmt.Sprint(covered, result.Raw), result.Map(), fields)); err != nil {
			return err
		}
	}
	return nil
}

// jsonRow has the fields of an object, and then those of its bucket.
func jsonRow(raw string, own, bucket map[string]gjson.Result) *row {
	return &row{raw: raw, field: func(name string) (string, bool) {
		first, rest, isNested := strings.Cut(name, ".")
		value, present := own[first]
		if !present {
			value = bucket[first]
		}
		if isNested {
			value = value.Get(rest)
		}
		if value.Type == gjson.Number {
			return value.Raw, true
		}
		return value.String(), value.Exists()
	}}
}

func (f *file) addJSON(r *row) error {
	f.rows++
	format := formatOf(r.has, false)
	if format == nil {
		return errUnknownFormat
	}
	if err := f.add(format, r); err != nil {
		return fmt.Errorf("row %d: %w", f.rows, err)
	}
	return nil
}

// checkPages refuses pages of which one is missing.
func checkPages(pages []*page) error {
	for _, p := range pages {
		related := slices.DeleteFunc(slices.Clone(pages), func(other *page) bool { return !p.file.isLike(other.file) })
		follows := func(other *page) bool {
			if p.buckets.to == 0 {
				return !other.hasMore
			}
			return other.buckets.from == p.buckets.to
		}
		if p.hasMore && !slices.ContainsFunc(related, follows) {
			return fmt.Errorf("%s says that there are more pages; ask again with page set to its next_page, and give every page", p.file.name)
		}
		for number := int64(1); number <= p.count; number++ {
			if !slices.ContainsFunc(related, func(other *page) bool { return other.number == number }) {
				return fmt.Errorf("%s says that there are %d pages, and page %d is not given", p.file.name, p.count, number)
			}
		}
	}
	return nil
}
