package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

func newCallsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calls SOURCE...",
		Short: "List tool calls, each once and with its last outcome",
		Long:  "List tool calls in order of request, each once and with its last outcome.\n\n" + aboutSources,
		Example: `  agentcontract calls --tool refund --outcome rejected --from 7d ledger.db
  agentcontract calls --where team=payments --format csv ledger.db > calls.csv`,
	}
	flags, sources := addQueryFlags(cmd, "outcome", "tool", "trace", "decided-by", "finding"), addSourceFlags(cmd)
	format := addFormatFlag(cmd, "text", "csv", "json")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		q, err := flags.parse()
		if err = cmp.Or(err, format.check()); err != nil {
			return err
		}
		return sources.answer(names, q, func(_ *input, v *settle.View) error {
			switch audit, out := q.Audit(v), cmd.OutOrStdout(); format.one() {
			case "json":
				return render.CallsJSON(out, audit)
			case "csv":
				repeatCaveats(cmd, render.Caveats(audit.Caveats))
				return render.CallsCSV(out, audit)
			default:
				return render.CallsText(out, audit)
			}
		})
	}
	return cmd
}
