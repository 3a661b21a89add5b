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
)

const recordings = "testdata/corpus/vercel-ai-genai"

func main() {
	dir, err := os.MkdirTemp("", "agentcontract-demo")
	if err == nil {
		err = errors.Join(demo(dir), os.RemoveAll(dir))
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

var teams = []string{"payments", "support", "travel"}

// load gives each recording to a team, on its root spans only, as an application would.
func load() (spans agenttest.Spans, err error) {
	listed, err := agenttest.Recordings(harness.Path(recordings))
	if err != nil {
		return nil, err
	}
	for i, recording := range listed {
		recorded, err := agenttest.Read(recording.Path)
		if err != nil {
			return nil, err
		}
		for _, span := range recorded {
			if span.ParentSpanID().IsEmpty() {
				span.Attributes().PutStr("team", teams[i%len(teams)])
			}
			// The mock model numbered its responses afresh in each recording. A provider never repeats an id.
			if id, present := span.Attributes().Get("gen_ai.response.id"); present {
				id.SetStr(fmt.Sprint(id.Str(), "-", i))
			}
		}
		spans = append(spans, recorded...)
	}
	return spans, nil
}

func demo(dir string) error {
	spans, err := load()
	if err != nil {
		return err
	}
	collector, err := harness.New(harness.Setup{Example: "gateway", Configs: []string{overrides}, Dir: dir})
	if err != nil {
		return err
	}
	fmt.Printf("\nStarting the collector on %s with examples/gateway.yaml.\n", collector.GRPC)
	if err := collector.Start(); err != nil {
		return err
	}
	defer collector.Kill()

	fmt.Printf("Sending the same %d spans over OTLP, as %d teams.\n", len(spans), len(teams))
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
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "prices.json"), prices, 0o600),
		show(dir, "What came out of the collector", "check", "repaired.jsonl"),
		show(dir, "The bill", "bill", "--by", "team", "--prices", "prices.json", "ledger.db"),
		show(dir, "The calls that were denied", "calls", "--outcome", "rejected", "ledger.db"),
	)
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
	// Status 1 says that the traces have errors.
	if err := command.Run(); command.ProcessState.ExitCode() != 1 {
		return err
	}
	return nil
}
