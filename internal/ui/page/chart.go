package page

import (
	"cmp"
	"math"
	"strconv"
)

// Chart is stacked bars over time, and a line for the period before. It is drawn in SVG with no script, so every bar is a plain link.
type Chart struct {
	Title string
	// Format writes a value of the axis.
	Format func(float64) string
	Bars   []Bar
	Legend []Cell
	// Before says what the line is, if there is one.
	Before string
}

// Bar is one day or month.
type Bar struct {
	Label, Title, Href string
	// Before is that of the same step of the period before, if it has one.
	Before   *float64
	Parts    []Part
	IsClosed bool
}

// Part is one series' share of a bar.
type Part struct {
	Swatch, Title, Href string
	Value               float64
}

// Swatch returns the class of the series with a rank, from 0. Those from MaxSeries on share one.
func Swatch(rank int) string { return "series" + strconv.Itoa(min(rank, MaxSeries)) }

// MaxSeries is how many colours can be told apart.
const MaxSeries = 6

// Drawing is a chart with its places worked out, in percent.
type Drawing struct {
	Ticks []Tick
	Bars  []DrawnBar
	Line  []Segment
}

// Tick is a line across the chart.
type Tick struct{ Y, Label string }

// DrawnBar is a bar, and the column that it stands in.
type DrawnBar struct {
	*Bar
	Column, ColumnWidth, X, Width, Middle string
	// LabelClass is empty where there is no room for the label.
	LabelClass string
	Boxes      []Box
}

// Box is a part of a bar.
type Box struct {
	*Part
	Y, Height string
}

// Segment is a piece of the line.
type Segment struct{ X1, Y1, X2, Y2 string }

const (
	ticks     = 4
	maxLabels = 8
	// barShare is how much of its column a bar fills.
	barShare = 0.76
)

// Draw works out the places. What an adjustment takes back has no box, and is in the tables.
func (c *Chart) Draw() (d Drawing) {
	step := c.tickStep()
	top, count := step*ticks, float64(len(c.Bars))
	y := func(value float64) string { return Percent(top-value, top) }
	for i := range ticks + 1 {
		d.Ticks = append(d.Ticks, Tick{y(step * float64(i)), c.Format(step * float64(i))})
	}
	every := (len(c.Bars) + maxLabels - 1) / maxLabels
	for i := range c.Bars {
		bar, at := &c.Bars[i], float64(i)
		drawn := DrawnBar{
			Bar: bar, Column: Percent(at, count), ColumnWidth: Percent(1, count),
			X: Percent(at+(1-barShare)/2, count), Width: Percent(barShare, count), Middle: Percent(at+0.5, count),
		}
		if i%every == 0 {
			drawn.LabelClass = []string{"label", "label minor"}[i/every%2]
		}
		var height float64
		for j, part := range bar.Parts {
			if part.Value > 0 {
				height += part.Value
				drawn.Boxes = append(drawn.Boxes, Box{&bar.Parts[j], y(height), Percent(part.Value, top)})
			}
		}
		if bar.Before != nil {
			d.Line = append(d.Line, Segment{drawn.Column, y(*bar.Before), Percent(at+1, count), y(*bar.Before)})
		}
		d.Bars = append(d.Bars, drawn)
	}
	return d
}

// tickStep returns a round number, of which a few reach above every bar.
func (c *Chart) tickStep() float64 {
	var highest float64
	for _, bar := range c.Bars {
		var height float64
		for _, part := range bar.Parts {
			height += max(0, part.Value)
		}
		if highest = max(highest, height); bar.Before != nil {
			highest = max(highest, *bar.Before)
		}
	}
	least := cmp.Or(highest, ticks) / ticks
	power := math.Pow10(int(math.Floor(math.Log10(least))))
	for _, multiple := range [...]float64{1, 1.5, 2, 2.5, 3, 4, 5, 8} {
		if multiple*power >= least {
			return multiple * power
		}
	}
	return 10 * power
}

// Compact writes a number of an axis in few characters.
func Compact(value float64) string {
	for _, scale := range [...]struct {
		size   float64
		suffix string
	}{{1e9, "B"}, {1e6, "M"}, {1e3, "k"}} {
		if value >= scale.size {
			return Compact(value/scale.size) + scale.suffix
		}
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // We wrote it.
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
