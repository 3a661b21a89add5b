// Package display formats numbers and tables, and keeps what comes from a trace plain text in a terminal or a spreadsheet.
package display

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxShown bounds the characters of any one text from a trace.
const maxShown = 100

// Shorten cuts a text that is too long to show.
func Shorten(text string) string {
	shown := 0
	for i := range text {
		if shown++; shown > maxShown {
			return text[:i] + "…"
		}
	}
	return text
}

// Escape shortens a text, and makes it safe for a terminal.
func Escape(text string) string { return Plain(Shorten(text)) }

// Name is Escape for a name that may be missing.
func Name(text string) string { return cmp.Or(Escape(text), "(none)") }

// Plain makes a text of any length safe for a terminal.
func Plain(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return safe.String()
}

// formulaStart also matches after a semicolon, where some locales begin a new cell.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Zs}"]*[=+\-@＝＋－＠])`)

// Cell makes a text safe for a spreadsheet, which would run one that starts as a formula does.
func Cell(text string) string { return formulaStart.ReplaceAllString(Plain(text), "$1'$2") }

// Number groups digits in threes.
func Number[T int | int64](n T) string {
	return Decimal(strconv.FormatInt(int64(n), 10))
}

// Decimal groups the digits before the point in threes.
func Decimal(number string) string {
	sign := len(number) - len(strings.TrimPrefix(number, "-"))
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > sign; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// Plural counts a noun.
func Plural[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Table returns the rows as lines. It aligns so many columns to the left, and the rest to the right.
func Table(rows [][]string, left int) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if cells[i] = padding + cell; i < left {
				cells[i] = cell + padding
			}
		}
		lines[n] = strings.TrimRight(strings.Join(cells, "  "), " ")
	}
	return lines
}
