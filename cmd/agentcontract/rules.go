package main

import "github.com/spf13/cobra"

func newRulesCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rules",
		Short:             "List the rules, with their fixes and repairs",
		Example:           "  agentcontract rules",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return terminalOn(cmd.OutOrStdout()).Rules() },
	}
}
