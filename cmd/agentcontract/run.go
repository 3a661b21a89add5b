package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/server"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/gate"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run an agent, and check the spans that it sends",
		Long: `Run a command with the OTEL_* variables pointing at a receiver on loopback, and
report on its spans and logs as check does. The command needs OpenTelemetry tracing with
an OTLP exporter, over gRPC or HTTP.

If the command fails, its exit status is passed on. Otherwise the status is
check's, or 2 if no span came.`,
		Example: `  agentcontract run -- opentelemetry-instrument python agent.py
  agentcontract run --record traces.jsonl -- node agent.js
  agentcontract run --format html --output report.html -- pytest`,
	}
	r := runner{cmd: cmd, checker: addCheckFlags(cmd)}
	cmd.Flags().StringVar(&r.recordPath, "record", "", "keep the spans and logs in this file, as OTLP JSON lines")
	cmd.Flags().StringVar(&r.outputPath, "output", "", "write the report to this file, not to standard output")
	cmd.Flags().SetInterspersed(false) // Flags after the command's name are the command's.
	cmd.RunE = func(_ *cobra.Command, command []string) error { return r.run(command) }
	return cmd
}

type runner struct {
	cmd                    *cobra.Command
	checker                *checkFlags
	recordPath, outputPath string
}

// run finds every fault in its own arguments first, since an agent's run costs time and money.
func (r *runner) run(command []string) error {
	if len(command) == 0 {
		return errors.New("run needs a command, as in: agentcontract run -- python agent.py")
	}
	if _, err := exec.LookPath(command[0]); err != nil && command[0] == "opentelemetry-instrument" {
		return fmt.Errorf("%w; activate the agent's Python environment, and run: pip install opentelemetry-distro opentelemetry-exporter-otlp", err)
	} else if err != nil {
		return err
	}
	if err := r.checker.parse(); err != nil {
		return err
	}
	in, err := r.checker.sources.prepare(r.checker.query.Dimensions())
	if err != nil {
		return err
	}
	received, out := &recorder{files: in.Files}, r.cmd.OutOrStdout()
	if r.recordPath != "" {
		// Only its owner may read it: spans hold prompts.
		file, err := os.OpenFile(r.recordPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return fmt.Errorf("--record: %w", err)
		}
		defer file.Close()
		received.file = file
	} else {
		r.checker.afterFindings = "To keep a FILE for explain, add --record FILE."
	}
	if r.outputPath != "" {
		file, err := os.Create(r.outputPath)
		if err != nil {
			return fmt.Errorf("--output: %w", err)
		}
		defer file.Close()
		out = file
	}

	status, err := r.observe(command, received)
	if err != nil {
		return err
	}
	if status != 0 {
		fmt.Fprintf(r.cmd.ErrOrStderr(), "agentcontract: the command failed with status %d. Mend that first: what follows may only be its effects.\n", status)
	}
	// A file that CI reads must say that nothing was checked, and not be blank.
	if received.spans > 0 || len(in.Files.Records()) > 0 || r.outputPath != "" {
		if received.spans == 0 {
			r.checker.gate.FailOn = append(r.checker.gate.FailOn, gate.OnUnchecked)
		}
		in.Files.Gaps = received.warnings()
		err = r.checker.report(r.cmd.Context(), in, out)
	}
	return conclude(r.cmd.ErrOrStderr(), status, received.problem(), err)
}

// observe runs the command beside a receiver, and returns its exit status.
func (r *runner) observe(command []string, sink server.Sink) (int, error) {
	server, err := server.Start(sink)
	if err != nil {
		return 0, err
	}
	child := exec.Command(command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr = r.cmd.InOrStdin(), r.cmd.OutOrStdout(), r.cmd.ErrOrStderr()
	child.Env = exportingTo(server.Endpoint(), os.Environ())
	status, err := runChild(child)
	return status, errors.Join(err, server.Close())
}

// conclude tells all that went wrong. The command's failure decides the exit
// status, then a problem with the recording, then the check.
func conclude(stderr io.Writer, status int, problem, checked error) error {
	if status == 0 && problem == nil {
		return checked
	}
	if _, said := errors.AsType[exitError](checked); !said {
		problem = errors.Join(problem, checked)
	}
	if status == 0 {
		return problem
	}
	if problem != nil {
		fmt.Fprintln(stderr, "agentcontract:", problem)
	}
	return exitError(status)
}
