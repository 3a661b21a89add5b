// Command demo sends recorded traces through the built collector, and shows what it did to them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
)

const (
	recordings = "testdata/corpus/vercel-ai-genai"
	// directory keeps the ledger, for serve.
	directory = ".build/demo"
)

func main() {
	dir := harness.Path(directory)
	err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o750))
	if err == nil {
		err = demo(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// The demo writes to a file what the example sends to a backend, repairs every team's traces, and does not wait as long.
const overrides = `
processors: {agent_contract: {action: repair, window: {grace_period: 500ms, idle_timeout: 2s}}}
exporters: {file: {path: repaired.jsonl}}
service: {pipelines: {traces: {exporters: [file, agent_ledger]}}}`

func demo(dir string) error {
	month := query.MonthOf(time.Now()).AddDate(0, -1, 0)
	spans, err := load(month)
	if err != nil {
		return err
	}
	collector, err := harness.New(harness.Setup{Example: "gateway", Configs: []string{overrides}, Dir: dir})
	if err != nil {
		return err
	}
	fmt.Printf("\nStarting the collector on %s with examples/gateway.yaml, and action: repair.\n", collector.GRPC)
	if err := collector.Start(); err != nil {
		return err
	}
	defer collector.Kill()

	fmt.Printf("Sending those runs over OTLP, as %d teams would have since the start of last month: %d spans.\n", len(teams), len(spans))
	if err := errors.Join(send(collector, spans), collector.Stop()); err != nil {
		return err
	}
	repaired, err := agenttest.Read(filepath.Join(dir, "repaired.jsonl"))
	if err != nil {
		return err
	}
	fmt.Printf("Stopped the collector. %d spans came out, %d of them added by repairs.\n", len(repaired), len(repaired.With(attr.Synthetic)))

	prices, err := os.ReadFile(harness.Path("examples", "prices.json"))
	if err != nil {
		return err
	}
	from, to := month.Format("2006-01"), month.AddDate(0, 1, 0).Format("2006-01")
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "prices.json"), prices, 0o600),
		show(dir, "The calls that were denied in the last week", "calls", "--outcome", "rejected", "--from", "7d", "ledger.db"),
		show(dir, "Prices", "ledger", "prices", "--prices", "prices.json", "ledger.db"),
		show(dir, "The end of a month", "ledger", "close", "--month", from, "ledger.db"),
		show(dir, "Its bill", "bill", "--from", from, "--to", to, "--by", "team", "ledger.db"),
		showSQL(dir, fmt.Sprintf("SELECT dimensions->>'team', round(sum(cost), 8) FROM agent_daily WHERE day >= '%s-01' AND day < '%s-01' GROUP BY 1", from, to)),
	)
}

func showSQL(dir, statement string) error {
	rows, err := harness.SQL(context.Background(), filepath.Join(dir, "ledger.db"), statement)
	fmt.Printf("\n== The same in SQL ==\n\n$ sqlite3 ledger.db %q\n%s\n", statement, strings.Join(rows, "\n"))
	fmt.Printf("\nTo see it in a browser: bin/agentcontract serve %s/ledger.db\n", directory)
	return err
}

// send returns when the collector has released every trace.
func send(collector *harness.Collector, spans agenttest.Spans) error {
	sender, err := harness.NewSender(collector.GRPC)
	if err != nil {
		return err
	}
	defer sender.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := sender.SendSpans(ctx, spans.ByEnd(), 32); err != nil {
		return err
	}
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if metrics, err := harness.Scrape(collector.Telemetry); err != nil || metrics.Ours("spans_held") == 0 {
			return err
		}
	}
	return ctx.Err()
}

func show(dir, heading string, arguments ...string) error {
	fmt.Printf("\n== %s ==\n\n$ agentcontract %s\n", heading, strings.Join(arguments, " "))
	command := exec.Command(harness.CLI, arguments...)
	command.Dir = dir
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}
