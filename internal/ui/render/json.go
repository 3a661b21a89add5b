// Package render writes answers as text, CSV, JSON and FOCUS. It adds nothing up.
package render

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/go-json-experiment/json"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
)

// options make a text from a trace harmless where JSON is shown in a page, and let no text stop an answer.
var options = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))

// JSON writes a value, indented.
func JSON[T any](w io.Writer, value T) error {
	out := bufio.NewWriter(w)
	if err := json.MarshalWrite(out, value, options, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	out.WriteByte('\n')
	return out.Flush()
}

// JSONWithList writes an object with one more member: a list that has an item on each line, and is never held whole.
func JSONWithList[T, Item any](w io.Writer, object T, name string, items iter.Seq[Item]) error {
	head, err := json.Marshal(object, options, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s,\n  %q: [", bytes.TrimSuffix(head, []byte("\n}")), name)
	separator, end := "\n    ", "]\n}\n"
	for item := range items {
		out.WriteString(separator)
		if err := json.MarshalWrite(out, item, options); err != nil {
			return err
		}
		separator, end = ",\n    ", "\n  ]\n}\n"
	}
	out.WriteString(end)
	return out.Flush()
}

// CallsJSON writes the audit.
func CallsJSON(w io.Writer, audit *query.Audit) error {
	return JSONWithList(w, audit.Caveats, "calls", audit.Calls)
}
