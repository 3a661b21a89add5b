package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// figure is one number of a run.
type figure func(m *measurement, c cost) float64

func microsPerSpan(m *measurement, c cost) float64 {
	return float64(c.cpu.Microseconds()) / float64(m.workload.spans)
}
func lostSpans(_ *measurement, c cost) float64   { return float64(c.lost) }
func peakMiB(_ *measurement, c cost) float64     { return float64(c.peak) / (1 << 20) }
func bufferedMiB(_ *measurement, c cost) float64 { return float64(c.buffered) / (1 << 20) }

func (m *measurement) figures(of figure) (values []float64) {
	for _, c := range m.costs {
		values = append(values, of(m, c))
	}
	return values
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// goal is a ratio of one variant to the best of some others.
type goal struct {
	mode          string
	variant       *variant
	others        []*variant
	of            figure
	target, limit float64
}

var goals = []goal{
	{whole, ours, []*variant{tailSampling}, microsPerSpan, 1, 1.2},
	{memory, ours, []*variant{tailSampling, groupByTrace}, peakMiB, 0.35, 0.5},
	{whole, passing, []*variant{none}, microsPerSpan, 1.05, 1.15},
	{whole, passingGzip, []*variant{noneGzip}, microsPerSpan, 1.05, 1.15},
	{whole, stored, []*variant{ours}, microsPerSpan, 1.5, 2},
	{whole, ours, []*variant{tenth}, microsPerSpan, 1, 1.2},
}

// ratios returns the ratio in each run, and the variant that it is taken to.
func (g *goal) ratios(m *measurement, all []*measurement) (ratios []float64, best *measurement) {
	for _, other := range all {
		if other.mode == m.mode && other.workload == m.workload && slices.Contains(g.others, other.variant) &&
			(best == nil || median(other.figures(g.of)) < median(best.figures(g.of))) {
			best = other
		}
	}
	if best == nil || m.mode != g.mode || m.variant != g.variant {
		return nil, nil
	}
	for i, value := range m.figures(g.of) {
		ratios = append(ratios, value/best.figures(g.of)[i])
	}
	return ratios, best
}

func report(w io.Writer, all []*measurement) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nmedians\tCPU µs a span\tmost spans lost\tpeak MiB\tbuffer_bytes MiB")
	for _, m := range all {
		fmt.Fprintf(table, "%s\t%.1f\t%.0f", m, median(m.figures(microsPerSpan)), slices.Max(m.figures(lostSpans)))
		if m.mode == memory {
			fmt.Fprintf(table, "\t%.0f\t%.0f", median(m.figures(peakMiB)), median(m.figures(bufferedMiB)))
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, "\nratios\tmedian\trange\ttarget\tlimit")
	for _, g := range goals {
		for _, m := range all {
			ratios, other := g.ratios(m, all)
			if ratios == nil {
				continue
			}
			fmt.Fprintf(table, "%s ÷ %s\t%.2f\t%.2f to %.2f\t%.2f\t%.2f", m, other.variant.name, median(ratios), slices.Min(ratios), slices.Max(ratios), g.target, g.limit)
			if median(ratios) > g.limit {
				fmt.Fprint(table, "  PAST THE LIMIT")
			}
			fmt.Fprintln(table)
		}
	}
	return table.Flush()
}
