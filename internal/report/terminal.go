package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/rules"
)

// Terminal writes lines for a person to read.
type Terminal struct {
	out    *bufio.Writer
	colour bool
}

// NewTerminal writes to w, in colour if asked.
func NewTerminal(w io.Writer, colour bool) *Terminal { return &Terminal{bufio.NewWriter(w), colour} }

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	blue   style = "34"
	purple style = "35"
	cyan   style = "36"
)

func (t *Terminal) paint(s style, text string) string {
	if !t.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (t *Terminal) line(format string, arguments ...any) {
	t.out.WriteString(strings.TrimRight(fmt.Sprintf(format, arguments...), " ") + "\n")
}

func (t *Terminal) heading(text string) { t.line("\n%s", t.paint(bold, text)) }

// table aligns its first columns, of names, to the left and the rest to the right. The first row is the header.
func (t *Terminal) table(names int, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for i, row := range rows {
		cells := make([]string, len(row))
		for column, cell := range row {
			if cells[column] = fmt.Sprintf("%*s", widths[column], cell); column < names {
				cells[column] = fmt.Sprintf("%-*s", widths[column], cell)
			}
		}
		text := strings.Join(cells, "  ")
		if i == 0 {
			text = t.paint(dim, text)
		}
		t.line("  %s", text)
	}
}

func styleOfLevel(level rules.Level) style {
	if level == rules.Error {
		return red
	}
	return yellow
}

func styleOfVerdict(verdict judge.Verdict) style {
	return map[judge.Verdict]style{judge.Violated: red, judge.Repaired: cyan, judge.Warned: yellow, judge.Clean: green}[verdict]
}

// maxShown bounds the characters of any one text from a trace.
const maxShown = 100

func shorten(text string) string {
	shown := 0
	for i := range text {
		if shown++; shown > maxShown {
			return text[:i] + "…"
		}
	}
	return text
}

// escape makes text from a trace safe for a terminal.
func escape(text string) string {
	var safe strings.Builder
	for _, r := range shorten(text) {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}

// number groups digits in threes.
func number[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}
