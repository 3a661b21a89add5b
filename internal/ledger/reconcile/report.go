// Package reconcile sets what providers and gateways say was used and charged beside what the ledger says.
package reconcile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Report is what some files say together.
type Report struct {
	figures  map[cell]price.Amount
	coverage map[*format]*coverage
	// requests has the place of each response id, where a report has a line for each request.
	requests map[string]*place
	places   map[place]*place
	// fileOf has the file in which each other row was first seen, by its digest.
	fileOf   map[uint64]*file
	repeated int
}

// place is one model's day.
type place struct {
	day             int64
	provider, model string
}

type cell struct {
	place
	unit string
}

type period struct{ from, to pcommon.Timestamp }

// coverage is what the files of one format are about.
type coverage struct {
	*format
	// periods are in order and apart, once the files have been read.
	periods []period
	// days is from the first day to the last, for a format that leaves out those with no use.
	days             period
	providers, units map[string]bool
	hasIDs           bool
}

// file is one that is being read.
type file struct {
	*Report
	name   string
	format *format
	// provider and buckets are known even of pages with no result.
	provider string
	buckets  []period
	pages    []*page
	rows     int
	line     line
}

// isLike reports whether two files may be pages of one report.
func (f *file) isLike(other *file) bool {
	if f.format == nil || other.format == nil {
		return f.provider == other.provider
	}
	return f.format == other.format
}

// Read reads reports, whose formats it recognises.
func Read(paths []string) (*Report, error) {
	r := &Report{
		figures: map[cell]price.Amount{}, coverage: map[*format]*coverage{},
		requests: map[string]*place{}, places: map[place]*place{}, fileOf: map[uint64]*file{},
	}
	var files []*file
	var pages []*page
	for _, path := range paths {
		f := &file{Report: r, name: path}
		if err := f.read(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		files, pages = append(files, f), append(pages, f.pages...)
	}
	if err := checkPages(pages); err != nil {
		return nil, err
	}
	for _, f := range files {
		for _, c := range r.coverage {
			if f.format == nil && f.provider == c.provider || f.format == c.format {
				c.periods = append(c.periods, f.buckets...)
			}
		}
	}
	if r.fileOf = nil; len(r.coverage) == 0 {
		return nil, errors.New("the reports have no row, so nothing can be compared; see that they are of the right organization and days")
	}
	for _, c := range r.coverage {
		c.mergePeriods()
	}
	return r, r.checkOverlap()
}

// headBytes is room for any title lines and the header.
const headBytes = 64 << 10

func (f *file) read() error {
	opened, err := os.Open(f.name)
	if failure, isOfPath := errors.AsType[*os.PathError](err); isOfPath {
		return failure.Err
	}
	defer opened.Close()
	return f.readFrom(opened)
}

func (f *file) readFrom(source io.Reader) error {
	in := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), headBytes)
	start, err := in.Peek(headBytes)
	switch start = bytes.TrimSpace(start); {
	case ignoreEOF(err) != nil:
		return err
	case len(start) == 0:
		return errors.New("it is empty")
	case start[0] == '{' || start[0] == '[':
		return f.readJSON(in)
	}
	return f.readCSV(in)
}

func (f *file) add(format *format, r *row) error {
	l := &f.line
	*l = line{provider: format.provider, figures: l.figures[:0]}
	if format.read(r, l); r.fault != nil {
		return r.fault
	}
	f.format, f.provider = format, format.provider
	if f.coverage[format] == nil {
		f.coverage[format] = &coverage{format: format, providers: map[string]bool{}, units: map[string]bool{}}
	}
	f.coverage[format].include(l)
	at := place{sqlstore.DayOf(l.from), l.provider, l.model}
	if l.isEmpty() {
		return nil
	}
	if l.to > l.from+sqlstore.DayLength {
		return errors.New("its bucket is longer than a day; ask for the report with bucket_width=1d")
	}
	if f.isRepeated(r, l, at) {
		f.repeated++
		return nil
	}
	at = *f.keep(at)
	for _, figure := range l.figures {
		key := cell{at, figure.unit}
		f.figures[key] = f.figures[key].Add(figure.amount)
	}
	return nil
}

// keep returns the one copy of a place, whose texts are no part of a row.
func (r *Report) keep(at place) *place {
	if r.places[at] == nil {
		at.provider, at.model = strings.Clone(at.provider), strings.Clone(at.model)
		r.places[at] = &at
	}
	return r.places[at]
}

// isRepeated reports whether an earlier file has the row, or any the request, and notes it otherwise.
func (f *file) isRepeated(r *row, l *line, at place) bool {
	if l.id != "" {
		if f.requests[l.id] != nil {
			return true
		}
		f.requests[strings.Clone(l.id)] = f.keep(at)
		return false
	}
	digest := xxhash.Sum64String(r.raw)
	f.fileOf[digest] = cmp.Or(f.fileOf[digest], f)
	return f.fileOf[digest] != f
}

func (c *coverage) include(l *line) {
	c.providers[l.provider], c.hasIDs = true, c.hasIDs || l.id != ""
	for _, figure := range l.figures {
		c.units[figure.unit] = true
	}
	if l.to > l.from {
		if own := (period{l.from, l.to}); len(c.periods) == 0 || c.periods[len(c.periods)-1] != own {
			c.periods = append(c.periods, own)
		}
		return
	}
	day := l.from - l.from%sqlstore.DayLength
	c.days = period{min(cmp.Or(c.days.from, day), day), max(c.days.to, day+sqlstore.DayLength)}
}

func (c *coverage) mergePeriods() {
	if c.days.to != 0 {
		c.periods = append(c.periods, c.days)
	}
	slices.SortFunc(c.periods, func(a, b period) int { return cmp.Compare(a.from, b.from) })
	merged := c.periods[:0]
	for _, p := range c.periods {
		if last := len(merged) - 1; last >= 0 && p.from <= merged[last].to {
			merged[last].to = max(merged[last].to, p.to)
		} else {
			merged = append(merged, p)
		}
	}
	c.periods = merged
}

func (c *coverage) includes(t pcommon.Timestamp) bool {
	i := sort.Search(len(c.periods), func(i int) bool { return t < c.periods[i].to })
	return i < len(c.periods) && c.periods[i].from <= t
}

// checkOverlap refuses two formats that state the same thing for the same time, since their sum would count it twice.
func (r *Report) checkOverlap() error {
	for i, first := range formats {
		for _, second := range formats[i+1:] {
			a, b := r.coverage[first], r.coverage[second]
			if a == nil || b == nil || !a.statesTheSameAs(b) {
				continue
			}
			for _, p := range slices.Concat(a.periods, b.periods) {
				if a.includes(p.from) && b.includes(p.from) {
					return fmt.Errorf("%s and %s both cover %s; compare one at a time", a.name, b.name, p.from.AsTime().Format(time.DateOnly))
				}
			}
		}
	}
	return nil
}

func (c *coverage) statesTheSameAs(other *coverage) bool {
	for name := range c.providers {
		if other.providers[name] {
			return c.subject == other.subject || c.subject == "gateway" || other.subject == "gateway"
		}
	}
	return false
}
