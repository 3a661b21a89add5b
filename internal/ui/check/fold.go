package check

import "slices"

const (
	// maxUnfolded is the most spans of a trace that is shown whole.
	maxUnfolded = 400
	// openingRows are shown of a larger one in which no span is wanted.
	openingRows = 30
)

// fold marks the rows of a large trace that are neither wanted nor above one that is.
func fold(rows []Row, wanted []bool) {
	if len(rows) <= maxUnfolded {
		return
	}
	opening := openingRows
	if slices.Contains(wanted, true) {
		opening = 1
	}
	// Going backwards, a row's parent is the next that is less deep.
	shownDepth := 0
	for i, row := range slices.Backward(rows) {
		if wanted[i] || i < opening || row.Depth < shownDepth {
			shownDepth = row.Depth
		} else {
			rows[i].Folded = true
		}
	}
	// A fold takes as much room as one span.
	for rest := rows; len(rest) > 0; {
		n := FoldLength(rest)
		rest[0].Folded, rest = n > 1, rest[max(n, 1):]
	}
}

func unfold(rows []Row) {
	for i := range rows {
		rows[i].Folded = false
	}
}

// FoldLength counts the folded rows at the start that lie beneath one parent.
func FoldLength(rows []Row) int {
	if n := slices.IndexFunc(rows, func(row Row) bool { return !row.Folded || row.Depth < rows[0].Depth }); n >= 0 {
		return n
	}
	return len(rows)
}

// foldedSpans returns the ids of the folded rows.
func foldedSpans(rows []Row) map[string]bool {
	ids := map[string]bool{}
	for _, row := range rows {
		// Spans without an id cannot be told apart.
		if row.Folded && row.ID != "" {
			ids[row.ID] = true
		}
	}
	return ids
}
