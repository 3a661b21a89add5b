package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// Caveats returns the lines that say what bears on an answer. They are safe to print.
func Caveats(c query.Caveats) (lines []string) {
	if len(c.Doubts) > 0 {
		lines = append(lines, "In doubt:")
	}
	for _, d := range c.Doubts {
		lines = append(lines, fmt.Sprintf("  %s (%s): %s", d.Reason, display.Number(d.Count), d.Message))
	}
	for _, warning := range c.Warnings {
		lines = append(lines, "Warning: "+display.Plain(warning))
	}
	return lines
}

// maxUnpricedShown bounds the text. The JSON names all.
const maxUnpricedShown = 10

// Unpriced returns the lines that name what a cost leaves out.
func Unpriced(models []query.Unpriced) (lines []string) {
	if len(models) > 0 {
		lines = append(lines, "The cost leaves out:")
	}
	for _, u := range models[:min(len(models), maxUnpricedShown)] {
		lines = append(lines, fmt.Sprintf("  provider %s, model %s, %s: %s",
			display.Name(u.Provider), display.Name(u.Model), display.Plural(u.Requests, "request"), display.Plain(u.Reason)))
	}
	if more := len(models) - maxUnpricedShown; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %s; --format json lists all", display.Plural(more, "more model")))
	}
	return lines
}

func writeLines(w io.Writer, lines ...[]string) error {
	_, err := fmt.Fprintln(w, strings.Join(slices.Concat(lines...), "\n"))
	return err
}

// reasons names them for a cell of a CSV.
func reasons(own doubt.Set, whole doubt.Set) string {
	var names []string
	for reason := range (own | whole).All() {
		names = append(names, reason.String())
	}
	return strings.Join(names, " ")
}

func cells(texts ...string) []string {
	safe := make([]string, len(texts))
	for i := range texts {
		safe[i] = display.Cell(texts[i])
	}
	return safe
}
