package main

import (
	"fmt"
	"io"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

const (
	progressAfter = time.Second
	progressEvery = 200 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// progress is one line on a terminal, shown once some work proves long.
type progress struct {
	// out is nil where there is no terminal.
	out   io.Writer
	next  time.Time
	shown bool
}

func newProgress(out io.Writer) *progress {
	if !isTerminal(out) {
		return &progress{}
	}
	return &progress{out: out, next: time.Now().Add(progressAfter)}
}

// show takes a total of 0 for one that is unknown.
func (p *progress) show(verb string, done, total int64, unit string) {
	if p.out == nil || time.Now().Before(p.next) {
		return
	}
	p.next, p.shown = time.Now().Add(progressEvery), true
	fmt.Fprintf(p.out, "%s%s %s %s", eraseLine, verb, display.Number(done), unit)
	if total >= done && total > 0 {
		fmt.Fprintf(p.out, " of %s (%d%%)", display.Number(total), 100*done/total)
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
}
