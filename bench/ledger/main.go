// Command ledger measures the SQLite exporter, and the commands that read a ledger. It needs Linux.
// It fails if an answer is not exact, or a target is missed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"time"
)

var (
	millionOnly = flag.Bool("million", false, "measure every kind of query on a million records, in place of the ledger of ten million, which needs 8 GB of disk")
	keep        = flag.String("keep", "", "write the ledgers into this new directory, and leave them there")
)

// The targets. The last two compare ten million records with one million.
const (
	minRecordsPerSecond = 5000
	maxWall             = 10 * time.Second
	maxMiB              = 300
	maxTimeRatio        = 12
	maxMemoryRatio      = 2
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type benchmark struct {
	dir     string
	samples []sample
	missed  []error
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	debug.SetGCPercent(400) // The samples would be marked again and again.
	b := &benchmark{dir: *keep}
	if b.dir != "" {
		err = os.Mkdir(b.dir, 0o700)
	} else if b.dir, err = os.MkdirTemp("", "agentcontract-bench"); err == nil {
		defer os.RemoveAll(b.dir)
	}
	if err != nil {
		return err
	}
	if b.samples, err = newSamples(ctx, 2000); err != nil {
		return err
	}
	fmt.Println("An empty ledger")
	if err = b.export(ctx, newMonth(b.samples, 1_000_000), filepath.Join(b.dir, "empty.db")); err != nil {
		return err
	}
	one, err := b.ledger(ctx, 1_000_000)
	if err != nil {
		return err
	}
	b.expect(one.wall < maxWall && one.peakMiB < maxMiB, "the bill of a million records in under %s and %d MiB", maxWall, maxMiB)
	if !*millionOnly {
		ten, err := b.ledger(ctx, 10_000_000)
		if err != nil {
			return err
		}
		timeRatio, memoryRatio := ten.wall.Seconds()/one.wall.Seconds(), ten.peakMiB/one.peakMiB
		fmt.Printf("Ten times the records took %.1f times as long, %.1f times the CPU and %.2f times the memory\n", timeRatio, ten.cpu.Seconds()/one.cpu.Seconds(), memoryRatio)
		b.expect(timeRatio <= maxTimeRatio && memoryRatio <= maxMemoryRatio, "at most %d times as long and %d times the memory", maxTimeRatio, maxMemoryRatio)
	}
	return errors.Join(b.missed...)
}

func (b *benchmark) expect(held bool, target string, arguments ...any) {
	if !held {
		b.missed = append(b.missed, fmt.Errorf("missed the target of "+target, arguments...))
	}
}

// ledger measures all that is done with one ledger, and returns the cost of its bill.
func (b *benchmark) ledger(ctx context.Context, records int) (cost, error) {
	m, path, start := newMonth(b.samples, records), filepath.Join(b.dir, fmt.Sprint(records, ".db")), time.Now()
	cpu := ownCPU()
	if err := m.load(ctx, path); err != nil {
		return cost{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return cost{}, err
	}
	fmt.Printf("%d records of %d runs, %d MiB, loaded in %.0f s with %.0f s of CPU\n", m.records, m.runs, info.Size()>>20, time.Since(start).Seconds(), (ownCPU() - cpu).Seconds())
	spent, err := measure(ctx, m.byTeam("bill --by team", 0, m.runs, path))
	if err == nil && *millionOnly {
		err = b.otherQueries(ctx, m, path)
	}
	if err != nil {
		return cost{}, err
	}
	return spent, b.export(ctx, m, path)
}

func (b *benchmark) otherQueries(ctx context.Context, m *month, database string) error {
	lines, pricesPath := filepath.Join(b.dir, "ledger.jsonl"), filepath.Join(b.dir, "prices.json")
	if err := errors.Join(m.writeLines(lines), os.WriteFile(pricesPath, []byte(prices), 0o600)); err != nil {
		return err
	}
	for _, q := range m.otherQueries(database, lines, pricesPath) {
		if _, err := measure(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

func measure(ctx context.Context, q question) (cost, error) {
	output, spent, err := runCLI(ctx, q.arguments...)
	if err == nil {
		err = q.check(output)
	}
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w", q.name, err)
	}
	fmt.Printf("  %-34s %6.2f s %6.2f s of CPU %4.0f MiB\n", q.name, spent.wall.Seconds(), spent.cpu.Seconds(), spent.peakMiB)
	return spent, nil
}

func (b *benchmark) export(ctx context.Context, m *month, path string) error {
	records, spent, err := m.export(ctx, path)
	if err == nil {
		rate := float64(records) / spent.wall.Seconds()
		fmt.Printf("  %-34s %6.0f records a second, %.0f a second of CPU\n", "exporter", rate, float64(records)/spent.cpu.Seconds())
		b.expect(rate >= minRecordsPerSecond, "%d records a second into %s", minRecordsPerSecond, filepath.Base(path))
	}
	return err
}
