package tracefile

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// field is a JSON value, with the name to call it by in errors.
type field struct {
	*node
	name string
}

func (f field) isAbsent() bool { return f.kind == 0 || f.kind == 'n' }

// get returns the first of the named members that is not null. If none is, the result has the place of its object.
func (f field) get(names ...string) field {
	for _, name := range names {
		for i := 0; f.kind == '{' && i < len(f.items); i++ {
			if f.items[i].key.written == name && f.items[i].kind != 'n' {
				return field{&f.items[i], name}
			}
		}
	}
	return field{&node{offset: f.offset}, names[0]}
}

// inside returns a member that wraps the fields, or the object itself where they stand bare.
func (f field) inside(wrapper string) field {
	if inner := f.get(wrapper); inner.kind == '{' {
		return inner
	}
	return f
}

// has reports whether all the members are there, and not null.
func (f field) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return f.get(name).isAbsent() })
}

// index returns an element of an array.
func (f field) index(i int) field {
	if f.kind != '[' || i >= len(f.items) {
		return field{&node{offset: f.offset}, f.name}
	}
	return field{&f.items[i], f.name}
}

// converter turns one JSON value into spans. It keeps the first fault, so that
// callers check once. An absent or null field reads as its zero value.
type converter struct {
	batch       ptrace.Traces
	fault       string // never quotes the input
	faultOffset int64
	warning     string // why the value may lack spans
}

// addScope adds a resource with one scope, and returns the scope's list of spans.
func (c *converter) addScope(name, version string) (ptrace.ResourceSpans, ptrace.SpanSlice) {
	resource := c.batch.ResourceSpans().AppendEmpty()
	scope := resource.ScopeSpans().AppendEmpty()
	scope.Scope().SetName(name)
	scope.Scope().SetVersion(version)
	return resource, scope.Spans()
}

func (c *converter) fail(f field, problem string) {
	if c.fault == "" {
		c.fault, c.faultOffset = f.name+" "+problem, f.offset
	}
}

// check fails a field that is present but not as it must be.
func (c *converter) check(f field, sound bool, mustBe string) bool {
	if !sound && !f.isAbsent() {
		c.fail(f, "must be "+mustBe)
	}
	return sound
}

func (c *converter) required(f field) field {
	if f.isAbsent() {
		c.fail(f, "is missing")
	}
	return f
}

func (c *converter) members(f field) []node  { return c.items(f, '{', "an object") }
func (c *converter) elements(f field) []node { return c.items(f, '[', "an array") }

func (c *converter) items(f field, of jsontext.Kind, mustBe string) []node {
	if !c.check(f, f.kind == of, mustBe) {
		return nil
	}
	return f.items
}

// list yields the elements of an object's member, or of all its members of that name.
func (c *converter) list(f field, name string) iter.Seq[field] {
	return func(yield func(field) bool) {
		for i, member := range c.members(f) {
			for j := 0; member.key.written == name && j < len(c.elements(field{&f.items[i], name})); j++ {
				if !yield(field{&member.items[j], "an entry of " + name}) {
					return
				}
			}
		}
	}
}

func (c *converter) text(f field) string {
	c.check(f, f.kind == '"', "a string")
	return f.text
}

func (c *converter) float(f field) float64 {
	if f.kind == '0' && f.text == nanStandIn {
		return math.NaN()
	}
	value, err := strconv.ParseFloat(f.text, 64) // A number that is out of range reads as an infinity.
	c.check(f, !errors.Is(err, strconv.ErrSyntax), "a number")
	return value
}

func (c *converter) unsigned(f field, limit uint64) uint64 {
	value, err := strconv.ParseUint(plainDigits(cmp.Or(f.text, "0")), 10, 64)
	if (err != nil || value > limit || f.text == "") && !f.isAbsent() {
		c.fail(f, "must be a whole number from 0 to "+strconv.FormatUint(limit, 10))
	}
	return value
}

func (c *converter) count(f field) uint32 { return uint32(c.unsigned(f, math.MaxUint32)) }

// plainDigits respells whole numbers such as 12.0 and 1.7e+18, which come from
// tools that hold every number as a double.
func plainDigits(number string) string {
	if strings.ContainsAny(number, ".eE") && number != nanStandIn {
		if value, err := strconv.ParseFloat(number, 64); err == nil && math.Abs(value) <= math.MaxUint64 {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	return number
}

func (c *converter) nanoseconds(f field) pcommon.Timestamp {
	return pcommon.Timestamp(c.unsigned(f, math.MaxUint64))
}

// ticks reads a time or a duration that counts a coarser unit.
func (c *converter) ticks(f field, unit time.Duration) pcommon.Timestamp {
	return pcommon.Timestamp(c.unsigned(f, uint64(math.MaxInt64/unit)) * uint64(unit))
}

func (c *converter) time(f field) pcommon.Timestamp {
	// Python writes a space for the T when a time goes through str.
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(f.text, " ", "T", 1))
	inRange := err == nil && !t.Before(time.Unix(0, 0)) && !t.After(time.Unix(0, math.MaxInt64))
	if !c.check(f, inRange, "a time with a zone, such as 2025-01-31T12:00:00.000000Z") {
		return 0
	}
	return pcommon.NewTimestampFromTime(t)
}

// respelled returns the field with other text.
func (f field) respelled(text string) field {
	return field{&node{kind: f.kind, offset: f.offset, text: text}, f.name}
}

var standardAlphabet = strings.NewReplacer("-", "+", "_", "/")

// decodeBase64 accepts both alphabets, with or without padding, as protobuf's JSON mapping does.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(standardAlphabet.Replace(strings.TrimRight(text, "=")))
}

func (c *converter) traceID(f field) (id pcommon.TraceID) { c.id(f, id[:]); return id }
func (c *converter) spanID(f field) (id pcommon.SpanID)   { c.id(f, id[:]); return id }

// id reads hex or padded base64. The two cannot be confused: base64 of either size ends in "=".
func (c *converter) id(f field, dest []byte) {
	text, decodeID := c.text(f), decodeBase64
	if !strings.HasSuffix(text, "=") {
		text, decodeID = strings.TrimPrefix(text, "0x"), hex.DecodeString
	}
	if id, err := decodeID(text); err == nil && len(id) == len(dest) {
		copy(dest, id)
	} else if text != "" {
		c.fail(f, "must be "+strconv.Itoa(2*len(dest))+" hex digits, or the same bytes in base64")
	}
}

var (
	spanKinds = map[string]ptrace.SpanKind{
		"unspecified": ptrace.SpanKindUnspecified, "internal": ptrace.SpanKindInternal, "server": ptrace.SpanKindServer,
		"client": ptrace.SpanKindClient, "producer": ptrace.SpanKindProducer, "consumer": ptrace.SpanKindConsumer,
	}
	statusCodes = map[string]ptrace.StatusCode{"unset": ptrace.StatusCodeUnset, "ok": ptrace.StatusCodeOk, "error": ptrace.StatusCodeError}
)

func (c *converter) spanKind(f field) ptrace.SpanKind {
	return readEnum(c, f, spanKinds, "the name or number of a span kind")
}

func (c *converter) status(code, message field, dest ptrace.Status) {
	dest.SetCode(readEnum(c, code, statusCodes, "the name or number of a status code"))
	dest.SetMessage(c.text(message))
}

// readEnum takes SPAN_KIND_CLIENT, SpanKind.CLIENT and client as one word.
func readEnum[E ~int32](c *converter, f field, words map[string]E, mustBe string) E {
	if value, known := words[strings.ToLower(f.text[strings.LastIndexAny(f.text, "_.")+1:])]; known || f.isAbsent() {
		return value
	}
	number, err := strconv.ParseInt(plainDigits(f.text), 10, 32)
	c.check(f, err == nil, mustBe)
	return E(number)
}
