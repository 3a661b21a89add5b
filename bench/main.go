// Command bench measures whole collectors side by side. docs/design/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

var (
	runs    = flag.Int("runs", 3, "runs of each measurement; the median is reported")
	only    = flag.String("only", "", "run only what matches, such as 'mix/' or 'agents/(tail_sampling|with room)'")
	rate    = flag.Int("rate", 1400, "spans a second in the workload of agents; the mix has five times as many")
	stagger = flag.Duration("stagger", time.Minute, "time between the starts of two runs, which overlap")
	profile = flag.String("profile", "", "a directory, given by its absolute path, for a CPU profile of each variant; use it with -runs 1")
)

// Traces start for so long. For agents that is past decisionWait, so that tail_sampling's memory has levelled off.
const (
	agentsStartFor = 150 * time.Second
	smallStartFor  = time.Minute
	mixStartsFor   = time.Minute
)

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "agentcontract-bench")
	if err == nil {
		err = errors.Join(bench(dir), os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// measurement is one variant on one workload.
type measurement struct {
	workload *workload
	variant  *variant
	// costs has that of each run, or nil where it failed.
	costs []*cost
}

func (m *measurement) String() string { return m.workload.name + "/" + m.variant.name }

// plan returns the measurements of each workload.
func plan() (all [][]*measurement, err error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	for _, p := range []struct {
		name     string
		source   func() (source, error)
		rate     int
		over     time.Duration
		variants []*variant
	}{
		{"agents", agents, *rate, agentsStartFor, []*variant{tailSampling, withRoom, withStorage, withLedger}},
		{"full", agents, 3 * *rate, agentsStartFor, []*variant{tailSampling, byDefault}},
		{"small", smallSpans, 16 * *rate, smallStartFor, []*variant{byDefault}},
		{"mix", mix, 5 * *rate, mixStartsFor, []*variant{noProcessor, passing}},
	} {
		variants := slices.DeleteFunc(p.variants, func(v *variant) bool { return !wanted.MatchString(p.name + "/" + v.name) })
		if len(variants) == 0 {
			continue
		}
		trace, err := p.source()
		if err != nil {
			return nil, err
		}
		w := newWorkload(p.name, trace, p.rate, p.over)
		fmt.Println(w)
		var sideBySide []*measurement
		for _, v := range variants {
			sideBySide = append(sideBySide, &measurement{w, v, make([]*cost, *runs)})
		}
		all = append(all, sideBySide)
	}
	debug.FreeOSMemory()
	return all, nil
}

// bench takes one workload at a time, since together they would need more than two cores.
func bench(dir string) error {
	workloads, err := plan()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for _, measurements := range workloads {
		err = errors.Join(err, measureSideBySide(ctx, dir, measurements))
	}
	return errors.Join(err, report(os.Stdout, slices.Concat(workloads...)))
}

// measureSideBySide runs the variants of a run at the same time, so that a slow minute of the machine falls on them all.
func measureSideBySide(ctx context.Context, dir string, all []*measurement) error {
	var running sync.WaitGroup
	errs := make([]error, *runs*len(all))
	for run := 0; run < *runs && ctx.Err() == nil; run++ {
		fmt.Printf("%s: starting run %d of %d\n", all[0].workload.name, run+1, *runs)
		for i, m := range all {
			running.Go(func() {
				if spent, err := measure(ctx, dir, m.workload, m.variant); err == nil {
					m.costs[run] = &spent
				} else {
					errs[run*len(all)+i] = fmt.Errorf("%s, run %d: %w", m, run+1, err)
					fmt.Printf("%s failed in run %d\n", m, run+1)
				}
			})
			// Their requests then do not all come at the same moment.
			time.Sleep(interval + interval/time.Duration(len(all)))
		}
		if run+1 < *runs {
			select {
			case <-time.After(*stagger):
			case <-ctx.Done():
			}
		}
	}
	running.Wait()
	return errors.Join(errs...)
}
