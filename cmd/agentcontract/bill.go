package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

const aboutSources = `A SOURCE is a ledger database (a SQLite file or a postgres:// URL), a file of
ledger records or of an emitter's logs, or any trace file. Times are UTC unless
they have an offset. --from is inclusive, and --to is not.`

func newBillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bill SOURCE...",
		Short: "Add up tokens and costs, each request once",
		Long:  "Add up tokens and costs, each request once.\n\n" + aboutSources,
		Example: `  agentcontract bill --from 2026-11 --to 2026-12 --by team --prices prices.json ledger.db
  agentcontract bill --by trace --top 10 --prices prices.json ledger.db
  agentcontract bill --by day --by model --format csv traces/ > usage.csv`,
	}
	var builder query.Builder
	var pricePaths []string
	q := newQuery(cmd)
	cmd.Flags().StringArrayVar(&builder.By, "by", nil, "group by a dimension, service.name, provider, model, agent, trace, day or month; may be repeated")
	cmd.Flags().StringArrayVar(&pricePaths, "prices", nil, "add costs, by this file in genai-prices' format; may be repeated, and a later file wins")
	cmd.Flags().IntVar(&builder.Top, "top", 0, "list only so many rows, the costliest")
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(query.BuiltInKeys, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		if builder.Top < 0 || builder.Top > 0 && len(builder.By) == 0 {
			return fmt.Errorf("--top is %d; it must be 1 or more, and needs --by, as in --by trace", builder.Top)
		}
		for i, key := range builder.By {
			if slices.Contains(builder.By[:i], key) {
				return fmt.Errorf("--by has %q twice", key)
			}
		}
		source, err := q.open(sources, builder.By, reduce.ResponseReach)
		if err != nil {
			return err
		}
		if builder.Prices, err = loadPrices(cmd.ErrOrStderr(), pricePaths); err != nil {
			return err
		}
		builder.Period = q.period
		if err := builder.Read(cmd.Context(), source); err != nil {
			return err
		}
		if timeless := builder.Timeless(); timeless > 0 {
			warn(cmd.ErrOrStderr(), "the period leaves out %s with no time, or one in 1970", display.Plural(timeless, "request"))
		}
		for _, warning := range builder.PriceWarnings() {
			warn(cmd.ErrOrStderr(), "%s", warning)
		}
		for _, key := range builder.KeysWithoutValue() {
			warn(cmd.ErrOrStderr(), "no request has a value for %q; a ledger has only the connector's dimensions, and the keys under the processor's inherit", key)
		}
		switch result := builder.Finish(); q.format {
		case "json":
			return result.WriteJSON(cmd.OutOrStdout())
		case "csv":
			if result.Total.DoubtfulRequests > 0 || len(result.Unpriced) > 0 {
				warn(cmd.ErrOrStderr(), "some requests are doubtful or have no price; --format text says which")
			}
			return result.WriteCSV(cmd.OutOrStdout())
		default:
			return result.WriteText(cmd.OutOrStdout())
		}
	}
	return cmd
}

// loadPrices returns nil if there is no file.
func loadPrices(stderr io.Writer, paths []string) (*price.Table, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	table, err := price.Load(paths...)
	if err != nil {
		return nil, fmt.Errorf("--prices: %w", err)
	}
	for _, warning := range table.Warnings() {
		warn(stderr, "%s", warning)
	}
	return table, nil
}

func warn(stderr io.Writer, format string, arguments ...any) {
	fmt.Fprintf(stderr, "agentcontract: warning: "+format+"\n", arguments...)
}
