package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// figure is one number of a run.
type figure struct {
	name string
	of   func(w *workload, c *cost) float64
}

func ratio(a, b int) float64 { return float64(a) / float64(max(1, b)) }

var (
	cpu    = figure{"CPU, µs a span", func(w *workload, c *cost) float64 { return ratio(int(c.cpu.Microseconds()), w.spans) }}
	memory = figure{"peak memory, MiB", func(_ *workload, c *cost) float64 { return ratio(c.resident, 1<<20) }}

	figures = []figure{
		cpu, memory,
		{"peak buffer_bytes, MiB", func(_ *workload, c *cost) float64 { return ratio(c.buffered, 1<<20) }},
		{"peak spans_held", func(_ *workload, c *cost) float64 { return float64(c.held) }},
		{"buffer bytes a held span", func(_ *workload, c *cost) float64 { return ratio(c.buffered, c.held) }},
		{"history bytes a span", func(w *workload, c *cost) float64 { return ratio(c.history, w.spans) }},
		{"storage bytes a held span", func(_ *workload, c *cost) float64 { return ratio(c.stored, c.held) }},
		{"ledger rows a span", func(w *workload, c *cost) float64 { return ratio(c.ledgerRows, w.spans) }},
		{"ledger bytes a span", func(w *workload, c *cost) float64 { return ratio(c.ledgerBytes, w.spans) }},
		{"bytes out a span", func(w *workload, c *cost) float64 { return ratio(c.sent, w.spans) }},
		{"sender behind, seconds", func(_ *workload, c *cost) float64 { return c.behind.Seconds() }},
	}
)

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func (m *measurement) median(f figure) float64 {
	var values []float64
	for _, c := range m.costs {
		if c != nil {
			values = append(values, f.of(m.workload, c))
		}
	}
	return median(values)
}

// target is what one variant's figure may be, divided by another's. Zero is none.
type target struct {
	figure
	workload       string
	variant, other *variant
	limit, goal    float64
}

var targets = []target{
	{cpu, "agents", withRoom, tailSampling, 1.3, 1},
	{memory, "agents", withRoom, tailSampling, 0.55, 0.4},
	{cpu, "full", byDefault, tailSampling, 1.4, 1.1},
	{memory, "full", byDefault, tailSampling, 0.55, 0.4},
	{cpu, "agents", withStorage, withRoom, 1.4, 1.2},
	{cpu, "agents", withLedger, tailSampling, 3.5, 2.5},
	{cpu, "mix", passing, noProcessor, 1.2, 1.05},
}

// ratios returns the ratio within each run.
func (t *target) ratios(all []*measurement) (ratios []float64) {
	find := func(v *variant) int {
		return slices.IndexFunc(all, func(m *measurement) bool { return m.workload.name == t.workload && m.variant == v })
	}
	if find(t.variant) < 0 || find(t.other) < 0 {
		return nil
	}
	m, other := all[find(t.variant)], all[find(t.other)]
	for run, c := range m.costs {
		if c != nil && other.costs[run] != nil {
			ratios = append(ratios, t.of(m.workload, c)/t.of(m.workload, other.costs[run]))
		}
	}
	return ratios
}

func cell(value float64) string {
	switch {
	case value == 0:
		return "\t-"
	case value < 10:
		return fmt.Sprintf("\t%.2f", value)
	case value < 100:
		return fmt.Sprintf("\t%.1f", value)
	}
	return fmt.Sprintf("\t%.0f", value)
}

func report(w io.Writer, all []*measurement) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nmedians")
	for _, m := range all {
		fmt.Fprint(table, "\t", m)
	}
	for _, f := range figures {
		fmt.Fprint(table, "\n", f.name)
		for _, m := range all {
			fmt.Fprint(table, cell(m.median(f)))
		}
	}
	fmt.Fprintln(table, "\n\nratios\t\tmedian\trange\truns\tlimit\tgoal")
	for _, t := range targets {
		ratios := t.ratios(all)
		if ratios == nil {
			continue
		}
		fmt.Fprintf(table, "%s: %s ÷ %s\t%s\t%.2f\t%.2f to %.2f\t%d%s%s", t.workload, t.variant.name, t.other.name, t.name,
			median(ratios), slices.Min(ratios), slices.Max(ratios), len(ratios), cell(t.limit), cell(t.goal))
		if t.limit > 0 && median(ratios) > t.limit {
			fmt.Fprint(table, "  PAST THE LIMIT")
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}
