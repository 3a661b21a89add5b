package usage

// Record is what one span or log event says that a request used.
type Record struct {
	// Usage has the cache inside the input, and the reasoning inside the output, as far as the record shows them.
	Usage
	// Written has the input and output as the emitter wrote them.
	Written [len(Totals)]int64
}

// Merge makes one record of two that are of one request, within a trace or across two.
// Each count is the larger of the two, since emitters leave tokens out and do not invent them.
// It also reports whether they agree: no total differs by more than a part that emitters leave out.
func Merge(a, b Record) (merged Record, agree bool) {
	if a.Detail == b.Detail {
		merged.Detail = a.Detail
	} else {
		counts := a.Counts()
		for unit, count := range b.Detail.All() {
			counts[unit] = max(counts[unit], count)
		}
		merged.Usage = counts.Usage()
	}
	for unit := range merged.Tokens {
		merged.Tokens[unit] = max(a.Tokens[unit], b.Tokens[unit])
	}
	agree = true
	for _, total := range Totals {
		part := merged.PartOf(total)
		// One record has the total, and the other a part that cannot be inside it.
		if part > merged.Tokens[total] && merged.Tokens[total] > 0 {
			merged.Tokens[total] += part
		}
		merged.Written[total] = max(a.Written[total], b.Written[total])
		agree = agree && totalsAgree(&a, &b, total, part)
	}
	return merged, agree
}

// isMissing reports whether a record has nothing of a total but its parts.
func (r *Record) isMissing(total Unit) bool {
	return r.Written[total] == 0 && r.Tokens[total] == r.PartOf(total)
}

func totalsAgree(a, b *Record, total Unit, part int64) bool {
	x, y := a.Tokens[total], b.Tokens[total]
	switch {
	case x == 0 || y == 0 || x == y || a.isMissing(total) || b.isMissing(total):
		return true
	case x+part == y || y+part == x:
		return true
	}
	return a.Written[total] == b.Written[total] && a.Written[total] != 0
}

// Same reports whether two records have the same counts, before or after the cache and
// the reasoning are added. Unlike agreement, it takes no missing count for an equal one.
func Same(a, b Record) bool {
	for _, total := range Totals {
		part := max(a.PartOf(total), b.PartOf(total))
		if (a.Tokens[total] == 0) != (b.Tokens[total] == 0) || !totalsAgree(&a, &b, total, part) {
			return false
		}
	}
	return a.Tokens.Any() && b.Tokens.Any()
}
