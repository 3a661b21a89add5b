package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

var outcomes = []string{"executed", "rejected", "cancelled", "expired", "unresolved", "unknown"}

func newCallsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calls SOURCE...",
		Short: "List tool calls, each once and with its last outcome",
		Long:  "List tool calls in order of request, each once and with its last outcome.\n\n" + aboutSources,
		Example: `  agentcontract calls --tool refund --outcome rejected --from 7d ledger.db
  agentcontract calls --where team=payments --format csv ledger.db > calls.csv`,
	}
	var filter query.Filter
	var wantedOutcomes, where []string
	q := newQuery(cmd)
	cmd.Flags().StringSliceVar(&wantedOutcomes, "outcome", nil, "only calls with one of these outcomes: "+strings.Join(outcomes, ", "))
	cmd.Flags().StringArrayVar(&filter.Tools, "tool", nil, "only calls to this tool; may be repeated")
	cmd.Flags().StringVar(&filter.Trace, "trace", "", "only calls that were requested or answered in this trace; the id's start is enough")
	cmd.Flags().StringArrayVar(&where, "where", nil, "only calls with KEY=VALUE, for a dimension, service.name or agent; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("outcome", cobra.FixedCompletions(outcomes, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		for _, word := range wantedOutcomes {
			if filter.Outcomes = append(filter.Outcomes, facts.ParseOutcome(word)); facts.ParseOutcome(word) == 0 {
				return fmt.Errorf("--outcome is %q; it must be one of %q", word, outcomes)
			}
		}
		if filter.Trace = strings.ToLower(filter.Trace); strings.Trim(filter.Trace, "0123456789abcdef") != "" {
			return fmt.Errorf("--trace is %q; it must be a trace id in hexadecimal, or its start", filter.Trace)
		}
		var keys []string
		for _, condition := range where {
			key, value, valid := strings.Cut(condition, "=")
			if !valid || key == "" || key == "model" || key == "provider" {
				return fmt.Errorf("--where is %q; it must be KEY=VALUE, for a dimension, service.name or agent", condition)
			}
			keys, filter.Where = append(keys, key), append(filter.Where, facts.Attribute{Key: key, Value: value})
		}
		source, err := q.open(sources, keys, reduce.AnswerReach)
		if err != nil {
			return err
		}
		if filter.Trace != "" && source.ByTrace {
			if err := q.narrowToTrace(cmd.Context(), sources[0], filter.Trace, source); err != nil {
				return fmt.Errorf("%s: %w", sqlstore.Name(sources[0]), err)
			}
		}
		filter.Period = q.period
		out := query.NewCallWriter(cmd.OutOrStdout(), q.format)
		if err := reduce.Calls(cmd.Context(), source, filter.Wants, out.Write); err != nil {
			return err
		}
		for _, key := range filter.KeysWithoutValue() {
			warn(cmd.ErrOrStderr(), "no call has a value for %q; a ledger has only the connector's dimensions, and the keys under the processor's inherit", key)
		}
		return out.Close()
	}
	return cmd
}
