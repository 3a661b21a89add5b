package main

import (
	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain SOURCE...",
		Short: "Show one trace: its tree, calls, token arithmetic and repairs",
		Long:  "Show one trace: its tree, calls, token arithmetic and repairs.\nWith no --trace, it is the first with the worst verdict.\n\n" + aboutSources,
		Example: `  agentcontract explain trace.json
  agentcontract explain --trace 4bf92f35 ledger.db`,
	}
	flags, sources := addQueryFlags(cmd, "trace"), addSourceFlags(cmd)
	all := cmd.Flags().Bool("all", false, "fold nothing in a large trace")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		q, err := flags.parse()
		if err != nil {
			return err
		}
		return sources.answer(names, q, func(in *input, v *settle.View) error {
			return terminalOn(cmd.OutOrStdout()).Explain(&check.Checker{View: v, Query: q, Policy: in.policy}, q.Trace, *all)
		})
	}
	return cmd
}
