package check

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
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

func (t *Terminal) lines(indent string, lines []string) {
	for _, line := range lines {
		t.line("%s%s", indent, line)
	}
}

func (t *Terminal) heading(text string) { t.line("\n%s", t.paint(bold, text)) }

// table aligns its first columns, of names, to the left and the rest to the right. The first row is the header.
func (t *Terminal) table(names int, rows [][]string) {
	lines := display.Table(rows, names)
	lines[0] = t.paint(dim, lines[0])
	for _, line := range lines {
		t.line("  %s", line)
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
