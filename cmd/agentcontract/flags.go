package main

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
)

const aboutSources = `A SOURCE is a ledger database (a SQLite file or a postgres:// URL), a file of
ledger records or of an emitter's logs, any trace file, a directory, or - for
standard input. Times are UTC unless they have an offset. --from is inclusive,
and --to is not.`

// queryFlags has the flags that were given, under the names that query.Parse reads.
type queryFlags url.Values

// parameter is one of them.
type parameter struct {
	values     url.Values
	name, kind string
}

func (p parameter) String() string { return "" }
func (p parameter) Type() string   { return p.kind }

func (p parameter) Set(value string) error {
	p.values.Add(p.name, value)
	return nil
}

var queryFlagHelp = map[string]struct {
	kind, usage string
	choices     []string
}{
	"from":       {"TIME", "from this time on: 2026-11, 2026-11-01, 2026-11-01T09:00+01:00, or 7d for so long ago", nil},
	"to":         {"TIME", "until just before this time", nil},
	"where":      {"KEY=VALUE", "only what has this value, for any key of bill --by; may be repeated", nil},
	"by":         {"KEY", "group by a dimension, or by " + strings.Join(query.BuiltInKeys, ", ") + "; may be repeated", query.BuiltInKeys},
	"top":        {"N", "list only so many rows, the costliest", nil},
	"trace":      {"ID", "the trace's id, or its start", nil},
	"tool":       {"NAME", "only calls to this tool; may be repeated", nil},
	"outcome":    {"LIST", "only calls with one of these outcomes: " + strings.Join(query.Outcomes, ", "), query.Outcomes},
	"decided-by": {"LIST", "only calls that one of these decided: " + strings.Join(query.Deciders, ", "), query.Deciders},
	"finding":    {"LIST", "only calls with one of these findings: " + strings.Join(query.CallFindings, ", "), query.CallFindings},
}

// addQueryFlags gives a command the period, the conditions, and the other flags that are named.
func addQueryFlags(cmd *cobra.Command, names ...string) queryFlags {
	return addFlagsNamed(cmd, append(names, "from", "to", "where")...)
}

func addFlagsNamed(cmd *cobra.Command, names ...string) queryFlags {
	values := url.Values{}
	for _, name := range names {
		help := queryFlagHelp[name]
		cmd.Flags().Var(parameter{values, name, help.kind}, name, help.usage)
		complete(cmd, name, help.choices)
	}
	return queryFlags(values)
}

func (f queryFlags) parse() (*query.Query, error) {
	q, err := query.Parse(url.Values(f), time.Now())
	if err != nil {
		return nil, fmt.Errorf("--%w", err)
	}
	return q, nil
}

func complete(cmd *cobra.Command, flag string, choices []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

// choices is a flag whose values are some of a fixed few.
type choices struct {
	name    string
	allowed []string
	chosen  []string
}

// addFormatFlag takes the default first.
func addFormatFlag(cmd *cobra.Command, formats ...string) *choices {
	c := &choices{name: "format", allowed: formats, chosen: []string{formats[0]}}
	cmd.Flags().StringVar(&c.chosen[0], c.name, formats[0], "one of "+strings.Join(formats, ", "))
	complete(cmd, c.name, formats)
	return c
}

func addFailOnFlag(cmd *cobra.Command, usage string, modes ...string) *choices {
	c := &choices{name: "fail-on", allowed: modes}
	cmd.Flags().StringSliceVar(&c.chosen, c.name, nil, usage)
	complete(cmd, c.name, modes)
	return c
}

func (c *choices) check() error {
	for _, value := range c.chosen {
		if !slices.Contains(c.allowed, value) {
			return fmt.Errorf("--%s is %q; it must be one of %q", c.name, value, c.allowed)
		}
	}
	return nil
}

func (c *choices) one() string { return c.chosen[0] }
