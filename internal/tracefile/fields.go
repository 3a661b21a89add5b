package tracefile

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// fieldError is a field that does not hold what its format requires.
type fieldError struct {
	offset  int    // in the value being converted
	message string // never taken from the input
}

func (e *fieldError) Error() string { return e.message }

// field is a JSON value, with the name to call it by in errors.
type field struct {
	gjson.Result
	name string
}

func (f field) isAbsent() bool { return f.Type == gjson.Null }

// object holds the members of a JSON object.
type object struct {
	offset  int
	members map[string]gjson.Result
}

// get returns a member. One that is absent has the place of its object.
func (o object) get(name string) field {
	value, ok := o.members[name]
	if !ok {
		value.Index = o.offset
	}
	return field{value, name}
}

func (o object) has(name string) bool { return !o.get(name).isAbsent() }

// fieldReader reads fields by type, where gjson alone would turn a wrong type
// into a zero. It keeps the first error, so that callers check once. An absent
// or null field reads as its zero value.
type fieldReader struct {
	err error
}

func (r *fieldReader) fail(f field, problem string) {
	if r.err == nil {
		r.err = &fieldError{offset: f.Index, message: f.name + " " + problem}
	}
}

func (r *fieldReader) required(f field) field {
	if f.isAbsent() {
		r.fail(f, "is missing")
	}
	return f
}

// eachMember calls read with the members of an object, in order.
func (r *fieldReader) eachMember(f field, read func(key, value gjson.Result)) {
	if f.IsObject() {
		f.ForEach(func(key, value gjson.Result) bool {
			read(key, value)
			return r.err == nil
		})
	} else if !f.isAbsent() {
		r.fail(f, "must be an object")
	}
}

// eachElement calls read with the elements of an array, in order.
func (r *fieldReader) eachElement(f field, read func(field)) {
	if f.IsArray() {
		name := "an entry of " + f.name
		f.ForEach(func(_, value gjson.Result) bool {
			read(field{value, name})
			return r.err == nil
		})
	} else if !f.isAbsent() {
		r.fail(f, "must be an array")
	}
}

func (r *fieldReader) object(f field) object {
	o := object{offset: f.Index, members: map[string]gjson.Result{}}
	r.eachMember(f, func(key, value gjson.Result) { o.members[key.Str] = value })
	return o
}

func (r *fieldReader) text(f field) string {
	if f.Type != gjson.String && !f.isAbsent() {
		r.fail(f, "must be a string")
	}
	return f.Str
}

// scalar returns a string's content, or any other value as it is written.
func (f field) scalar() string {
	if f.Type == gjson.String {
		return f.Str
	}
	return f.Raw
}

func (r *fieldReader) boolean(f field) bool {
	if text := f.scalar(); text != "true" && text != "false" && !f.isAbsent() {
		r.fail(f, "must be true or false")
	}
	return f.Bool()
}

func (r *fieldReader) float(f field) float64 {
	if f.Raw == nanStandIn {
		return math.NaN()
	}
	// A number that is out of range reads as an infinity.
	value, err := strconv.ParseFloat(f.scalar(), 64)
	if errors.Is(err, strconv.ErrSyntax) && !f.isAbsent() {
		r.fail(f, "must be a number")
	}
	return value
}

func (r *fieldReader) signed(f field) int64 {
	value, err := strconv.ParseInt(plainDigits(f.scalar()), 10, 64)
	if err != nil && !f.isAbsent() {
		r.fail(f, "must be a whole number that fits 64 bits")
	}
	return value
}

func (r *fieldReader) unsigned(f field, limit uint64) uint64 {
	value, err := strconv.ParseUint(plainDigits(f.scalar()), 10, 64)
	if (err != nil || value > limit) && !f.isAbsent() {
		r.fail(f, "must be a whole number from 0 to "+strconv.FormatUint(limit, 10))
	}
	return value
}

// plainDigits respells whole numbers such as 12.0 and 1.7e+18, which come from
// tools that hold every number as a double.
func plainDigits(number string) string {
	if strings.ContainsAny(number, ".eE") {
		if value, err := strconv.ParseFloat(number, 64); err == nil && math.Abs(value) <= math.MaxUint64 {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	return number
}

func (r *fieldReader) base64(f field) []byte {
	value, err := decodeBase64(r.text(f))
	if err != nil {
		r.fail(f, "must be base64")
	}
	return value
}

// decodeBase64 accepts both alphabets, with or without padding, as protobuf's
// JSON mapping does.
func decodeBase64(text string) ([]byte, error) {
	text = strings.TrimRight(text, "=")
	if strings.ContainsAny(text, "-_") {
		return base64.RawURLEncoding.DecodeString(text)
	}
	return base64.RawStdEncoding.DecodeString(text)
}

const (
	traceIDBytes = 16
	spanIDBytes  = 8
)

// id reads an id of size bytes in hex or padded base64. The two cannot be
// confused: base64 of either size ends in "=".
func (r *fieldReader) id(f field, size int) []byte {
	text := r.text(f)
	decodeID := hex.DecodeString
	if strings.HasSuffix(text, "=") {
		decodeID = decodeBase64
	} else {
		text = strings.TrimPrefix(text, "0x")
	}
	id, err := decodeID(text)
	if err == nil && len(id) == size {
		return id
	}
	if text != "" {
		r.fail(f, "must be "+strconv.Itoa(2*size)+" hex digits, or the same bytes in base64")
	}
	return make([]byte, size)
}

// foldKey makes resourceSpans, resource_spans and ResourceSpans one key.
func foldKey(key string) string {
	return strings.ToLower(strings.ReplaceAll(key, "_", ""))
}
