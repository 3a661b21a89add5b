package query

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// Filter says which calls are wanted. Each part that is empty lets all through.
type Filter struct {
	Period   Period
	Outcomes []facts.Outcome
	Tools    []string
	// Trace is an id in lower case, or its start.
	Trace string
	Where []facts.Attribute

	// valued has the keys of Where that some call has a value for. It is nil until a call has come.
	valued map[string]bool
}

// KeysWithoutValue returns the keys of Where that no call has had a value for.
func (f *Filter) KeysWithoutValue() (keys []string) {
	for _, a := range f.Where {
		if f.valued != nil && !f.valued[a.Key] {
			keys = append(keys, a.Key)
		}
	}
	return keys
}

// Wants reports whether the call passes every part.
func (f *Filter) Wants(c *reduce.Call) bool {
	if f.valued == nil {
		f.valued = map[string]bool{}
	}
	matches := true
	for _, a := range f.Where {
		value := valueOf(&c.Origin, a.Key)
		f.valued[a.Key], matches = f.valued[a.Key] || value != "", matches && value == a.Value
	}
	return matches && f.Period.Includes(c.Time) && (len(f.Outcomes) == 0 || slices.Contains(f.Outcomes, c.Outcome)) &&
		(len(f.Tools) == 0 || slices.Contains(f.Tools, c.Name)) &&
		(f.Trace == "" || strings.HasPrefix(c.TraceID.String(), f.Trace) || strings.HasPrefix(c.AnswerTraceID.String(), f.Trace))
}

// call is one line of the audit. Its JSON names are API.
type call struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	Outcome       string            `json:"outcome"`
	Failed        bool              `json:"failed"`
	Attempts      int               `json:"attempts"`
	Time          time.Time         `json:"time"`
	TraceID       string            `json:"trace_id"`
	AnswerTraceID string            `json:"answer_trace_id,omitempty"`
	Service       string            `json:"service"`
	Agent         string            `json:"agent"`
	Dimensions    map[string]string `json:"dimensions"`
	Doubtful      bool              `json:"doubtful,omitempty"`
}

// CallWriter writes calls as they come, so that a long list is never held.
type CallWriter struct {
	format string
	out    *bufio.Writer
	count  int
	// page has the lines whose columns are aligned together.
	page [][]string
}

// linesPerPage is how often the text repeats its header.
const linesPerPage = 1000

// NewCallWriter takes the format text, csv or json.
func NewCallWriter(w io.Writer, format string) *CallWriter {
	return &CallWriter{format: format, out: bufio.NewWriter(w)}
}

var csvHeader = []string{"time", "name", "id", "outcome", "failed", "attempts", "doubtful", "service", "agent", "dimensions", "trace_id", "answer_trace_id"}

// Write adds a call.
func (w *CallWriter) Write(from *reduce.Call) error {
	c := call{
		ID: from.ID, Name: from.Name, Outcome: from.Outcome.String(), Failed: from.Failed, Attempts: from.Attempts, Time: from.Time.AsTime(),
		TraceID: from.TraceID.String(), AnswerTraceID: from.AnswerTraceID.String(), Service: from.Service, Agent: from.Agent,
		Dimensions: record.Pairs(from.Dimensions), Doubtful: from.Doubtful,
	}
	switch w.count++; w.format {
	case "json":
		before := ",\n    "
		if w.count == 1 {
			before = "{\n  \"calls\": [\n    "
		}
		encoded, _ := json.Marshal(c) // No time is past the year 9999.
		_, err := w.out.WriteString(before + string(encoded))
		return err
	case "csv":
		w.page = append(w.page, cells(c.Time.Format(time.RFC3339), c.Name, c.ID, c.Outcome, strconv.FormatBool(c.Failed), strconv.Itoa(c.Attempts),
			strconv.FormatBool(c.Doubtful), c.Service, c.Agent, c.dimensions(), c.TraceID, c.AnswerTraceID))
	default:
		w.page = append(w.page, c.line())
	}
	if len(w.page) == linesPerPage {
		return w.writePage()
	}
	return nil
}

func (c *call) dimensions() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(c.Dimensions)) {
		pairs = append(pairs, key+"="+c.Dimensions[key])
	}
	return strings.Join(pairs, " ")
}

func (c *call) line() []string {
	outcome := c.Outcome
	if c.Failed {
		outcome += ", failed"
	}
	if c.Doubtful {
		outcome += ", doubtful"
	}
	line := []string{c.Time.Format(time.DateTime), c.Name, outcome, c.Service, c.Agent, c.dimensions(), c.ID, c.TraceID, strconv.Itoa(c.Attempts)}
	for i := range line {
		line[i] = cmp.Or(display.Escape(line[i]), "-")
	}
	return line
}

func (w *CallWriter) writePage() error {
	page, isFirst := w.page, w.count == len(w.page)
	w.page = nil
	if w.format == "csv" {
		if isFirst {
			page = slices.Insert(page, 0, csvHeader)
		}
		return csv.NewWriter(w.out).WriteAll(page)
	}
	if len(page) == 0 {
		return nil
	}
	header := []string{"time (UTC)", "tool", "outcome", "service", "agent", "dimensions", "call id", "trace", "attempts"}
	_, err := w.out.WriteString(strings.Join(display.Table(slices.Insert(page, 0, header), len(header)-1), "\n") + "\n\n")
	return err
}

// Close writes the rest.
func (w *CallWriter) Close() error {
	var err error
	switch {
	case w.format == "json" && w.count == 0:
		w.out.WriteString("{\n  \"calls\": []\n}\n")
	case w.format == "json":
		w.out.WriteString("\n  ]\n}\n")
	case w.format == "csv":
		err = w.writePage()
	default:
		err = w.writePage()
		w.out.WriteString(display.Plural(w.count, "call") + "\n")
	}
	return cmp.Or(err, w.out.Flush())
}
