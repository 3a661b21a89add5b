// Command demo sends recorded traces through the built collector, and shows what it did to them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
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

// The demo writes to a file what the example sends to a backend, and does not wait as long.
const overrides = `
processors: {agent_contract: {window: {grace_period: 500ms, idle_timeout: 2s}}}
exporters: {file: {path: repaired.jsonl}}
service: {pipelines: {traces: {exporters: [file]}}}`

func demo(dir string) error {
	listed, err := agenttest.Recordings(harness.Path(recordings))
	if err != nil {
		return err
	}
	var files []string
	for _, recording := range listed {
		files = append(files, recording.Path)
	}
	spans, err := agenttest.Read(files...)
	if err != nil {
		return err
	}
	collector, err := harness.New(harness.Setup{Example: "repair", Configs: []string{overrides}, Dir: dir})
	if err != nil {
		return err
	}
	fmt.Printf("\nStarting the collector on %s with examples/repair.yaml.\n", collector.GRPC)
	if err := collector.Start(); err != nil {
		return err
	}
	defer collector.Kill()

	fmt.Printf("Sending %d spans over OTLP, recorded from the Vercel AI SDK.\n", len(spans))
	if err := errors.Join(send(collector, spans), collector.Stop()); err != nil {
		return err
	}
	output := filepath.Join(dir, "repaired.jsonl")
	repaired, err := agenttest.Read(output)
	if err != nil {
		return err
	}
	fmt.Printf("Stopped the collector. %d spans came out, %d of them added by repairs.\n", len(repaired), len(repaired.With(attr.Synthetic)))

	fmt.Print("\n== What was wrong ==\n\n")
	if err := check(files...); err != nil {
		return err
	}
	fmt.Print("\n== What came out of the collector ==\n\n")
	if err := check(output); err != nil {
		return err
	}
	fmt.Println("\nNext: bin/agentcontract explain " + recordings + "/never_executed.json")
	return nil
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

func check(paths ...string) error {
	command := exec.Command(harness.CLI, append([]string{"check"}, paths...)...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	// Status 1 says that the traces have errors.
	if err := command.Run(); command.ProcessState.ExitCode() != 1 {
		return err
	}
	return nil
}
