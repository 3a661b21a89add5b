package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/report"
)

func newCheckCommand() *cobra.Command {
	var format, by string
	formats := []string{"text", "json", "html"}
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Count tokens once, and report what is wrong",
		Long: `Count tokens once, and report what is wrong with the traces as they stand.

The exit status is 0 if no error remains, 1 if one does, and 2 if the input or
the configuration cannot be used.`,
		Example: `  agentcontract check traces/
  agentcontract check --by team --config collector.yaml traces.jsonl
  agentcontract check --format html traces.jsonl > report.html`,
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, json or html")
	cmd.Flags().StringVar(&by, "by", "", "group totals by this attribute of a span, its resource or its ancestors")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return onFiles(cmd, func(in *input) error {
		if !slices.Contains(formats, format) {
			return fmt.Errorf("--format is %q; it must be one of %q", format, formats)
		}
		stream := report.NewStream(in.policy, by)
		err := in.read(stream.Add)
		if err != nil {
			return err
		}
		result := stream.Check(format == "html")
		switch format {
		case "json":
			err = result.WriteJSON(cmd.OutOrStdout())
		case "html":
			err = result.WriteHTML(cmd.OutOrStdout())
		default:
			err = terminalOf(cmd).Report(result)
		}
		if err == nil && result.Summary.Errors > 0 {
			return errErrorsRemain
		}
		return err
	})
}

func newExplainCommand() *cobra.Command {
	var traceID string
	cmd := &cobra.Command{
		Use:   "explain FILE...",
		Short: "Show one trace: its tree, calls, token arithmetic and repairs",
		Example: `  agentcontract explain trace.json
  agentcontract explain --trace 4bf92f35 traces/`,
	}
	cmd.Flags().StringVar(&traceID, "trace", "", "the trace's id, or its start (default: the first with the worst verdict)")
	return onFiles(cmd, func(in *input) error {
		stream := report.NewStream(in.policy, "")
		if err := in.read(stream.Add); err != nil {
			return err
		}
		return terminalOf(cmd).Explain(stream, traceID)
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
		var held heldTraces
		if err := in.read(held.add); err != nil {
			return err
		}
		return held.repair(in.policy, cmd.OutOrStdout())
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
