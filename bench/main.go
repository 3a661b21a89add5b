// Command bench measures the processor beside its peers. docs/performance.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	runs    = flag.Int("runs", 5, "runs of each measurement; the median is reported")
	only    = flag.String("only", "", "run only what matches, such as 'whole/loops' or 'in process/.*/agent_contract'")
	profile = flag.String("cpuprofile", "", "write a CPU profile of the in-process runs")
)

// A CPU run sends for sendTime, and traces wait for shortWait. In a memory run they wait for longWait.
const (
	sendTime  = 4 * time.Second
	shortWait = 3 * time.Second
	longWait  = 32 * time.Second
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

// measurement is one variant on one workload, in one mode.
type measurement struct {
	mode     string
	workload *workload
	variant  *variant
	costs    []cost
}

// The modes.
const (
	whole     = "whole"
	inProcess = "in process"
	memory    = "memory"
)

func (m *measurement) String() string { return m.mode + "/" + m.workload.name + "/" + m.variant.name }

func (m *measurement) run() error {
	run, wait := runWhole, shortWait
	switch m.mode {
	case inProcess:
		run = runInProcess
	case memory:
		wait = longWait
	}
	spent, err := run(m.workload, m.variant, wait, sendTime)
	// groupbytrace loses a few spans under load. The report shows how many.
	if spent.lost != 0 && m.variant != groupByTrace {
		err = errors.Join(err, fmt.Errorf("%d spans did not come out", spent.lost))
	}
	if m.costs = append(m.costs, spent); err != nil {
		return fmt.Errorf("%s: %w", m, err)
	}
	return nil
}

func plan(dir string) (all []*measurement, err error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	peers := []*variant{none, tailSampling, groupByTrace, ours}
	for _, p := range []struct {
		name   string
		source func() (source, error)
		spans  int
		modes  map[string][]*variant
	}{
		{"recordings", recordings, 120_000, map[string][]*variant{whole: append(peers, stored, tenth), inProcess: peers, memory: peers[1:]}},
		{"loops", loops, 40_000, map[string][]*variant{whole: append(peers, stored), inProcess: peers, memory: peers[1:]}},
		{"mix", mix, 300_000, map[string][]*variant{whole: append(peers, stored, passing, noneGzip, passingGzip), inProcess: peers}},
	} {
		w, before := &workload{name: p.name, path: filepath.Join(dir, p.name)}, len(all)
		for _, mode := range []string{whole, inProcess, memory} {
			for _, v := range p.modes[mode] {
				if m := (&measurement{mode: mode, workload: w, variant: v}); wanted.MatchString(m.String()) {
					all = append(all, m)
				}
			}
		}
		if len(all) == before {
			continue
		}
		trace, err := p.source()
		if err == nil {
			err = w.write(p.spans, trace)
		}
		if err != nil {
			return nil, err
		}
		fmt.Printf("%s: %d spans, %d MB, %d requests\n", w.name, w.spans, w.bytes/1e6, len(w.sizes))
	}
	return all, nil
}

func bench(dir string) error {
	all, err := plan(dir)
	if err != nil {
		return err
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for run := range *runs {
		fmt.Printf("run %d of %d\n", run+1, *runs)
		if err := runEach(all); err != nil {
			return err
		}
	}
	return report(os.Stdout, all)
}

// runEach runs the variants in turn, so that a slow minute of the machine falls on them all.
func runEach(all []*measurement) error {
	for _, m := range all {
		if m.mode != memory {
			if err := m.run(); err != nil {
				return err
			}
		}
	}
	// Memory runs mostly wait, so they overlap: each sends and releases while the others are idle.
	var waiting errgroup.Group
	for _, m := range all {
		if m.mode == memory {
			waiting.Go(m.run)
			time.Sleep(sendTime + time.Second)
		}
	}
	return waiting.Wait()
}
