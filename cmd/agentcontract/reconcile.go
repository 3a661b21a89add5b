package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reconcile"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

func newReconcileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reconcile --report FILE... SOURCE...",
		Short: "Set a provider's own report beside the bill, and explain the gap",
		Long: `Set a provider's own report beside the bill, and explain the gap.

A report is OpenAI's or Anthropic's usage or cost, as their API or console gives
it, LiteLLM's spend logs, or OpenRouter's activity. Only the days and providers
that the reports cover are compared. Nothing is downloaded.

The exit status is 1 if any unit's total gap is over the tolerance.`,
		Example: `  agentcontract reconcile --report usage.json --report costs.json ledger.db
  agentcontract reconcile --report export.csv --where env=production --prices prices.json traces/`,
	}
	flags, sources := addFlagsNamed(cmd, "where"), addSourceFlags(cmd)
	format := addFormatFlag(cmd, "text", "csv", "json")
	paths := cmd.Flags().StringArray("report", nil, "a report, or one page of it; may be repeated")
	percentage := cmd.Flags().String("tolerance", "1%", "the gap, as a part of the report's total, that still passes")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		q, err := flags.parse()
		if err = cmp.Or(err, format.check()); err != nil {
			return err
		}
		tolerance, err := reconcile.ParseTolerance(*percentage)
		if err != nil {
			return fmt.Errorf("--tolerance: %w", err)
		}
		if len(*paths) == 0 {
			return errors.New("reconcile needs --report FILE")
		}
		report, err := reconcile.Read(*paths)
		if err != nil {
			return fmt.Errorf("--report: %w", err)
		}
		var answer *reconcile.Answer
		err = sources.answer(names, q, func(_ *input, v *settle.View) (err error) {
			answer, err = report.Compare(q, v, tolerance)
			return err
		})
		if err == nil {
			err = writeReconciliation(cmd, format.one(), answer)
		}
		if err == nil && answer.IsOver() {
			return exitError(exitFailed)
		}
		return err
	}
	return cmd
}

func writeReconciliation(cmd *cobra.Command, format string, answer *reconcile.Answer) error {
	switch out := cmd.OutOrStdout(); format {
	case "json":
		return render.JSON(out, answer)
	case "csv":
		repeatCaveats(cmd, render.Caveats(answer.Caveats))
		return render.ReconciliationCSV(out, answer)
	default:
		return render.ReconciliationText(out, answer)
	}
}
