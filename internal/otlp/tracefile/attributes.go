package tracefile

import (
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
)

// Maps are filled through a MapBuilder, since each Put on a map searches all of it.

// keyValues reads attributes as OTLP writes them.
func (c *converter) keyValues(list field, dest pcommon.Map) {
	var built xpdata.MapBuilder
	built.EnsureCapacity(len(list.items))
	for i := range c.elements(list) {
		pair := c.message(field{&list.items[i], "an attribute"}, keyValueMessage)
		c.anyValue(pair.get("value"), built.AppendEmpty(c.text(pair.get("key"))))
	}
	built.UnsafeIntoMap(dest)
}

func (c *converter) anyValue(f field, dest pcommon.Value) {
	for i, member := range c.members(c.message(f, valueMessage)) {
		if member.kind != 'n' {
			c.typedValue(member.key.written, field{&f.items[i], member.key.written}, dest)
		}
	}
}

// typedValue reads a value whose type the file states, by OTLP's name for it.
func (c *converter) typedValue(of string, f field, dest pcommon.Value) {
	switch of {
	case "stringValue":
		dest.SetStr(c.text(f))
	case "intValue":
		value, err := strconv.ParseInt(plainDigits(f.text), 10, 64)
		c.check(f, err == nil, "a whole number that fits 64 bits")
		dest.SetInt(value)
	case "boolValue":
		c.check(f, f.text == "true" || f.text == "false", "true or false")
		dest.SetBool(f.text == "true")
	case "doubleValue":
		dest.SetDouble(c.float(f))
	case "bytesValue":
		value, err := decodeBase64(c.text(f))
		c.check(f, err == nil, "base64")
		dest.SetEmptyBytes().FromRaw(value)
	case "arrayValue":
		values := dest.SetEmptySlice()
		for element := range c.list(c.message(f, listMessage), "values") {
			c.anyValue(element, values.AppendEmpty())
		}
	case "kvlistValue":
		c.keyValues(c.message(f, listMessage).get("values"), dest.SetEmptyMap())
	}
}

// plainMap reads attributes that are the members of an object.
func (c *converter) plainMap(f field, dest pcommon.Map) {
	var built xpdata.MapBuilder
	for i, member := range c.members(f) {
		c.plainValue(field{&f.items[i], "an attribute"}, built.AppendEmpty(member.key.written))
	}
	built.UnsafeIntoMap(dest)
}

// plainValue reads a value whose type follows from its JSON.
func (c *converter) plainValue(f field, dest pcommon.Value) {
	switch f.kind {
	case '"':
		dest.SetStr(f.text)
	case 't', 'f':
		dest.SetBool(f.kind == 't')
	case '0':
		if whole, err := strconv.ParseInt(f.text, 10, 64); err == nil {
			dest.SetInt(whole)
		} else {
			dest.SetDouble(c.float(f))
		}
	case '[':
		values := dest.SetEmptySlice()
		for i := range f.items {
			c.plainValue(f.index(i), values.AppendEmpty())
		}
	case '{':
		c.plainMap(f, dest.SetEmptyMap())
	}
}

// flatten restores the dotted keys of attributes that a backend has nested, and leaves out nulls.
func (c *converter) flatten(name string, f field, dest *xpdata.MapBuilder) {
	switch {
	case f.isAbsent():
	case f.kind == '{':
		for i, member := range f.items {
			c.flatten(strings.TrimPrefix(name+"."+member.key.written, "."), field{&f.items[i], f.name}, dest)
		}
	case f.index(0).kind == '{' && !strings.HasPrefix(name, "gen_ai."): // The conventions' own lists are structured.
		for i := range f.items {
			c.flatten(name+"."+strconv.Itoa(i), f.index(i), dest)
		}
	default:
		c.plainValue(f, dest.AppendEmpty(name))
	}
}

// embedded returns the JSON inside a string, or else the field itself.
func embedded(f field) field {
	if f.kind != '"' {
		return f
	}
	p := newParser(strings.NewReader(f.text), maxValueBytes)
	inner, err := p.value()
	if err != nil || strings.TrimSpace(f.text[p.tokens.InputOffset():]) != "" {
		return f
	}
	return field{&inner, f.name}
}
