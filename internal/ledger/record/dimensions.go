package record

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Dimensions is a JSON object of texts in order of key, so equal dimensions are equal texts. It is never empty.
type Dimensions string

// None is no dimension.
const None Dimensions = "{}"

// DimensionsOf sorts the pairs. Of two with one key it takes the first, and it leaves out empty values.
func DimensionsOf(pairs []facts.Attribute) Dimensions {
	if len(pairs) == 0 {
		return None
	}
	slices.SortStableFunc(pairs, func(a, b facts.Attribute) int { return cmp.Compare(a.Key, b.Key) })
	var room [128]byte
	object, last := append(room[:0], '{'), ""
	for _, pair := range pairs {
		if pair.Value != "" && pair.Key != last {
			object, last = appendText(appendName(object, pair.Key), pair.Value), pair.Key
		}
	}
	return Dimensions(append(object, '}'))
}

// Pairs is the reverse of DimensionsOf.
func (d Dimensions) Pairs() (pairs []facts.Attribute) {
	if d == None {
		return nil
	}
	gjson.Parse(string(d)).ForEach(func(key, value gjson.Result) bool {
		pairs = append(pairs, facts.Attribute{Key: key.Str, Value: attr.Label(value.Str)})
		return true
	})
	return pairs
}

// Map returns the dimensions by key. It is never nil.
func (d Dimensions) Map() map[string]string {
	values := map[string]string{}
	for _, pair := range d.Pairs() {
		values[pair.Key] = pair.Value
	}
	return values
}

// Get returns a dimension's value, or nothing.
func (d Dimensions) Get(key string) string { return gjson.Get(string(d), gjson.Escape(key)).Str }

// Over returns the dimensions, and those of the other that they lack.
func (d Dimensions) Over(other Dimensions) Dimensions {
	switch {
	case d == other || other == None:
		return d
	case d == None:
		return other
	}
	return DimensionsOf(append(d.Pairs(), other.Pairs()...))
}

// Differ reports whether both have some dimension, with different values.
func (d Dimensions) Differ(other Dimensions) bool { return d.Over(other) != other.Over(d) }

// Member returns the text by which dimensions that have the pair can be found.
func Member(key, value string) string {
	return string(appendText(appendName(nil, key), value))
}

// appendName starts a member of an open object. It is several times as fast as marshalling a map.
func appendName(object []byte, name string) []byte {
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(appendText(object, name), ':')
}

func appendText(encoded []byte, text string) []byte {
	encoded, _ = jsontext.AppendQuote(encoded, text) // It replaces invalid UTF-8, and that is its only error.
	return encoded
}
