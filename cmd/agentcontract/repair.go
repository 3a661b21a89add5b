package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/repaired"
)

func newRepairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair FILE...",
		Short: "Write the traces, repaired and annotated, as OTLP JSON lines",
		Long:  "Write the traces to standard output as the processor would with action: repair. Nothing is dropped.",
		Example: `  agentcontract repair traces.jsonl > repaired.jsonl
  agentcontract repair --config collector.yaml traces/ | agentcontract check -`,
	}
	flags := addConfigFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return errors.New("repair needs a file, a directory, or - for standard input")
		}
		policy, err := flags.loadPolicy()
		if err != nil {
			return err
		}
		traces := repaired.New(policy)
		err = readFiles(cmd, func(options tracefile.Options) error {
			options.Truncated = func(warning string) { fmt.Fprintln(cmd.ErrOrStderr(), "agentcontract: warning:", warning) }
			return tracefile.Read(paths, options, func(td ptrace.Traces) error {
				traces.Add(td)
				return nil
			})
		})
		if err != nil {
			return err
		}
		return traces.Write(cmd.OutOrStdout())
	}
	return cmd
}
