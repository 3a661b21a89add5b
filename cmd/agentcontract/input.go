package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

// input is the files of a command, and the policy to judge them by.
type input struct {
	cmd    *cobra.Command
	paths  []string
	policy *judge.Policy
	// warnings say why what was read may lack spans.
	warnings []string
	// logs, if set, is given the logs in the files.
	logs func(plog.Logs) error
}

// policyFlags gives a command the flags that choose its policy, and returns the function that loads it.
func policyFlags(cmd *cobra.Command) func() (*judge.Policy, error) {
	var configPath, processorID string
	cmd.Flags().StringVar(&configPath, "config", "", "take the settings from this collector configuration")
	cmd.Flags().StringVar(&processorID, "processor", "", "the processor in --config, such as agent_contract/strict")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml")
	return func() (*judge.Policy, error) { return loadPolicy(cmd.Context(), configPath, processorID) }
}

// onFiles gives a command the arguments and flags of all that read trace files.
func onFiles(cmd *cobra.Command, run func(*input) error) *cobra.Command {
	load := policyFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return fmt.Errorf("%s needs a file, a directory, or - for standard input", cmd.Name())
		}
		policy, err := load()
		if err != nil {
			return err
		}
		return run(&input{cmd: cmd, paths: paths, policy: policy})
	}
	return cmd
}

// maxSkippedNamed bounds the note on files that hold no traces.
const maxSkippedNamed = 3

func (in *input) read(add func(ptrace.Traces)) error {
	stderr := in.cmd.ErrOrStderr()
	var skipped []string
	options := tracefile.Options{
		Stdin:     in.cmd.InOrStdin(),
		Logs:      in.logs,
		Skipped:   func(path, _ string) { skipped = append(skipped, path) },
		Truncated: func(warning string) { in.warnings = append(in.warnings, warning) },
	}
	line := progress{out: stderr, next: time.Now().Add(progressAfter)}
	if isTerminal(stderr) {
		options.Progress = line.show
	}
	err := tracefile.Read(in.paths, options, func(td ptrace.Traces) error {
		add(td)
		return nil
	})
	line.clear()
	for _, warning := range in.warnings {
		fmt.Fprintln(stderr, "agentcontract: warning:", warning)
	}
	for _, path := range skipped {
		if in.logs != nil && sqlstore.IsDatasource(path) {
			warn(stderr, "the database %q is left out; to read it, name it and not its directory", path)
		}
	}
	if len(skipped) > 0 {
		named, more := skipped[:min(len(skipped), maxSkippedNamed)], ""
		if len(named) < len(skipped) {
			more = fmt.Sprintf(" and %d more", len(skipped)-len(named))
		}
		fmt.Fprintf(stderr, "agentcontract: skipped, as hidden or not traces: %q%s\n", named, more)
	}
	return err
}

const (
	progressAfter = time.Second
	progressEvery = 200 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// progress is one line on a terminal, shown once a run proves long.
type progress struct {
	out   io.Writer
	next  time.Time
	shown bool
}

func (p *progress) show(read, total int64) {
	if time.Now().Before(p.next) {
		return
	}
	p.next, p.shown = time.Now().Add(progressEvery), true
	fmt.Fprintf(p.out, "%sread %d MB", eraseLine, read/1e6)
	if total > 0 {
		fmt.Fprintf(p.out, " of %d MB (%d%%)", total/1e6, 100*read/total)
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
}
