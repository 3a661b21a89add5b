package tracefile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// gaps gathers what exports say of the spans that they lack. The pages of one
// answer may be in several files, so they are judged once all have been read.
type gaps struct {
	file     string // being read
	warnings []string

	// Of pages that point to the next: the first file with one, and whether the last page came.
	continuedIn string
	sawLastPage bool
	// Of pages that give a total: the largest, its file, and the spans in them all.
	total, counted int
	totalIn        string
}

func (g *gaps) warn(why string) {
	if warning := g.file + ": " + why; why != "" && !slices.Contains(g.warnings[max(0, len(g.warnings)-2):], warning) {
		g.warnings = append(g.warnings, warning)
	}
}

// notice looks at the members around a document's spans.
func (g *gaps) notice(document field, spans int) {
	for _, part := range []field{document, document.get("meta", "metadata"), document.get("trace")} {
		for i := 0; part.kind == '{' && i < len(part.items); i++ {
			switch member := part.items[i]; member.key.folded {
			case "nextcursor", "cursor", "nextpagetoken":
				if member.kind == '"' && member.text != "" {
					g.continuedIn = cmp.Or(g.continuedIn, g.file)
				} else {
					g.sawLastPage = true
				}
			case "totalitems", "rowsbeforelimitatleast":
				g.counted += spans
				if total, _ := strconv.Atoi(member.text); total > g.total {
					g.total, g.totalIn = total, g.file
				}
			default:
				if member.kind == 't' && strings.HasSuffix(member.key.folded, "truncated") {
					g.warn("the export says that it is truncated")
				}
			}
		}
	}
}

func (g *gaps) report(tell func(string)) {
	if g.file = g.continuedIn; g.file != "" && !g.sawLastPage {
		g.warn("the export is truncated: it points to a next page, and the last page was not given")
	}
	if g.file = g.totalIn; g.counted < g.total {
		g.warn(truncatedTo(g.counted, g.total))
	}
	for _, warning := range g.warnings {
		tell(warning)
	}
}

func truncatedTo(spans, total int) string {
	return fmt.Sprintf("the export is truncated: it has %d of %d spans", spans, total)
}
