package main

import (
	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

func newExplainCommand() *cobra.Command {
	var traceID string
	var all bool
	cmd := &cobra.Command{
		Use:   "explain FILE...",
		Short: "Show one trace: its tree, calls, token arithmetic and repairs",
		Example: `  agentcontract explain trace.json
  agentcontract explain --trace 4bf92f35 traces/`,
	}
	cmd.Flags().StringVar(&traceID, "trace", "", "the trace's id, or its start (default: the first with the worst verdict)")
	cmd.Flags().BoolVar(&all, "all", false, "fold nothing in a large trace")
	return onFiles(cmd, func(in *input) error {
		stream := check.NewStream(in.policy)
		if err := in.read(stream.Add); err != nil {
			return err
		}
		return terminalOf(cmd).Explain(stream, traceID, all)
	})
}

func newRepairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair FILE...",
		Short: "Write the traces, repaired and annotated, as OTLP JSON lines",
		Long:  "Write the traces to standard output as the processor would with action: repair. Nothing is dropped.",
		Example: `  agentcontract repair traces.jsonl > repaired.jsonl
  agentcontract repair --config collector.yaml traces/ | agentcontract check -`,
	}
	return onFiles(cmd, func(in *input) error {
		held := newHeldTraces(in.policy)
		if err := in.read(held.add); err != nil {
			return err
		}
		return held.repair(cmd.OutOrStdout())
	})
}

func newRulesCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rules",
		Short:             "List the rules, with their fixes and repairs",
		Example:           "  agentcontract rules",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return terminalOf(cmd).Rules() },
	}
}
