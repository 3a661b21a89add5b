package render

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// linesPerPage is how many calls are aligned together, so that a long list is never held.
const linesPerPage = 1000

// CallsText writes a table for a person to read.
func CallsText(w io.Writer, audit *query.Audit) error {
	header := []string{"time (UTC)", "tool", "outcome", "service", "agent", "dimensions", "call id", "trace", "attempts"}
	out, page, count := bufio.NewWriter(w), [][]string{header}, 0
	writePage := func() {
		if len(page) > 1 {
			_ = writeLines(out, display.Table(page, len(header)-1), []string{""}) // Flush has the first failure.
		}
		page = page[:1]
	}
	for c := range audit.Calls {
		line := []string{c.Time.Format(time.DateTime), Tool(c), Outcome(c), c.Service, c.Agent, Dimensions(c.Dimensions), c.ID, c.TraceID, strconv.Itoa(c.Attempts)}
		for i := range line {
			line[i] = cmp.Or(display.Escape(line[i]), "-")
		}
		count++
		if page = append(page, line); len(page) > linesPerPage {
			writePage()
		}
	}
	writePage()
	notes := Caveats(audit.Caveats)
	if len(audit.Doubts) > 0 {
		notes = append(notes, "To list the calls that have a doubt, ask with --where doubt=REASON alone.")
	}
	_ = writeLines(out, []string{display.Plural(count, "call")}, notes)
	return out.Flush()
}

// Tool names a call's tool, after its MCP server.
func Tool(c *query.Call) string {
	if c.MCPServer == "" {
		return c.Name
	}
	return c.MCPServer + "/" + c.Name
}

// Outcome gives a call's outcome with all that qualifies it.
func Outcome(c *query.Call) string {
	words := []string{c.Outcome}
	if c.DecidedBy != "" {
		words[0] += " (" + c.DecidedBy + ")"
	}
	if c.Failed {
		words = append(words, "failed")
	}
	if words = append(words, c.Findings...); c.Doubtful {
		words = append(words, "doubtful")
	}
	return strings.Join(words, ", ")
}

// Dimensions lists them as KEY=VALUE.
func Dimensions(values map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, key+"="+values[key])
	}
	return strings.Join(pairs, " ")
}

var callColumns = []string{
	"time", "name", "id", "outcome", "failed", "attempts", "doubtful", "service", "agent", "dimensions", "trace_id", "answer_trace_id",
	"decided_by", "mcp_server", "arguments", "findings", "doubts",
}

// CallsCSV writes a line for each call. It reads them twice, since each dimension has a column.
func CallsCSV(w io.Writer, audit *query.Audit) error {
	found := map[string]string{}
	for c := range audit.Calls {
		maps.Copy(found, c.Dimensions)
	}
	dimensions, header := slices.Sorted(maps.Keys(found)), slices.Clone(callColumns)
	for _, name := range dimensions {
		if slices.Contains(callColumns, name) {
			name = "dimension:" + name
		}
		header = append(header, name)
	}
	out := csv.NewWriter(w)
	_ = out.Write(cells(header...)) // Error has the first failure.
	for c := range audit.Calls {
		line := []string{
			c.Time.Format(time.RFC3339), c.Name, c.ID, c.Outcome, strconv.FormatBool(c.Failed), strconv.Itoa(c.Attempts),
			strconv.FormatBool(c.Doubtful), c.Service, c.Agent, Dimensions(c.Dimensions), c.TraceID, c.AnswerTraceID,
			c.DecidedBy, c.MCPServer, c.Arguments, strings.Join(c.Findings, " "), reasons(c.Doubts(), audit.Whole),
		}
		for _, name := range dimensions {
			line = append(line, c.Dimensions[name])
		}
		_ = out.Write(cells(line...))
	}
	out.Flush()
	return out.Error()
}
