package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/verdict"
)

const agentTimeout = 5 * time.Minute

// result is one scenario's verdict. It passed if there is no problem.
type result struct {
	scenario, detail string
	problem          error
}

// play runs a set-up's agent once, under agentcontract run, and judges each of the scenarios.
func (o options) play(setup catalog.Setup, scenarios []scenario) ([]result, error) {
	hidesContent := scenarios[0].hidesContent
	folder := filepath.Join(o.cache, "runs", setup.Name, map[bool]string{false: "content", true: "nocontent"}[hidesContent])
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o750)); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(folder, "agent.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	stage := &stage{waiting: scenarios}
	server := httptest.NewServer(stage)
	ctx, cancel := context.WithTimeout(context.Background(), agentTimeout)
	defer cancel()
	recorded := filepath.Join(folder, "recorded.jsonl")
	command := exec.CommandContext(ctx, o.cli, slices.Concat([]string{"run", "--record", recorded, "--"}, o.agentCommand(setup))...)
	command.Dir, command.Env, command.Stdout, command.Stderr = folder, agentEnv(setup, server.URL, folder, hidesContent), log, log
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // It is passed on to the agent.
	err = command.Run()
	server.Close()
	// Status 1 is for errors in the traces, which each scenario's report has.
	if status := command.ProcessState.ExitCode(); status != 0 && status != 1 || len(stage.done) != len(scenarios) {
		return nil, errors.Join(fmt.Errorf("the agent played %d of %d scenarios; see %s", len(stage.done), len(scenarios), log.Name()), err)
	}

	recordings, err := split(recorded, stage.done)
	if err != nil {
		return nil, err
	}
	versions, err := o.versions(setup)
	if err != nil {
		return nil, err
	}
	var results []result
	for i, take := range stage.done {
		truth, err := take.truth()
		if err != nil {
			results = append(results, result{scenario: take.name, problem: fmt.Errorf("%w; see %s", err, log.Name())})
			continue
		}
		truth.Framework, truth.Packages = setup.Name, versions
		if o.record {
			if err := o.save(recordings[i], truth); err != nil {
				return nil, err
			}
		}
		if setup.HidesFailures {
			truth.ToolCalls = withoutFailures(truth.ToolCalls)
		}
		report, err := o.check(recordings[i], filepath.Join(folder, take.name+".json"))
		if err != nil {
			return nil, err
		}
		detail, problem := verdict.Compare(report, truth).Outcome(!take.faulty)
		results = append(results, result{take.name, detail, problem})
	}
	return results, nil
}

// check reports on one scenario alone, so that another's doubt cannot excuse it.
func (o options) check(td ptrace.Traces, path string) (verdict.Report, error) {
	spans, err := (&ptrace.JSONMarshaler{}).MarshalTraces(td)
	if err != nil {
		return verdict.Report{}, err
	}
	if err := os.WriteFile(path, spans, 0o600); err != nil {
		return verdict.Report{}, err
	}
	return verdict.Check(o.cli, path)
}

func withoutFailures(calls []catalog.ToolCall) []catalog.ToolCall {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Outcome == catalog.Failed {
			calls[i].Outcome = catalog.Executed
		}
	}
	return calls
}
