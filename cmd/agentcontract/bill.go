package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/gate"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

func newBillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bill SOURCE...",
		Short: "Add up tokens and costs, each request once",
		Long:  "Add up tokens and costs, each request once.\n\n" + aboutSources,
		Example: `  agentcontract bill --from 2026-11 --to 2026-12 --by team ledger.db
  agentcontract bill --by trace --top 10 --prices prices.json ledger.db
  agentcontract bill --by day --by model --format csv traces/ > usage.csv`,
	}
	flags, sources := addQueryFlags(cmd, "by", "top"), addSourceFlags(cmd)
	format := addFormatFlag(cmd, "text", "csv", "json", "focus")
	failOn := addFailOnFlag(cmd, "exit with 1 if any request is: unpriced, doubtful", gate.OnUnpriced, gate.OnDoubtful)
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		q, err := flags.parse()
		if err = cmp.Or(err, format.check(), failOn.check()); err != nil {
			return err
		}
		var bill *query.Bill
		asked := q
		if format.one() == "focus" {
			if asked, err = render.FocusQuery(q); err != nil {
				return err
			}
		}
		err = sources.answer(names, q, func(_ *input, v *settle.View) error {
			bill = asked.Bill(v)
			return nil
		})
		if err == nil {
			err = writeBill(cmd, format.one(), bill)
		}
		if err != nil {
			return err
		}
		return failFor(cmd, gate.Modes(failOn.chosen).Reasons(bill.Total.UnpricedRequests, bill.Caveats))
	}
	return cmd
}

func writeBill(cmd *cobra.Command, format string, bill *query.Bill) error {
	switch out := cmd.OutOrStdout(); format {
	case "json":
		return render.JSON(out, bill)
	case "csv":
		repeatCaveats(cmd, render.Unpriced(bill.Unpriced), render.Caveats(bill.Caveats))
		return render.BillCSV(out, bill)
	case "focus":
		repeatCaveats(cmd, render.Caveats(bill.Caveats))
		return render.Focus(out, bill)
	default:
		return render.BillText(out, bill)
	}
}

func failFor(cmd *cobra.Command, reasons []string) error {
	if len(reasons) == 0 {
		return nil
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "agentcontract: failed on", strings.Join(reasons, ", "))
	return exitError(exitFailed)
}
