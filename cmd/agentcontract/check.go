package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/gate"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SOURCE...",
		Short: "Count tokens once, and report what is wrong",
		Long: `Count tokens once, and report what is wrong with the traces as they stand.

The exit status is 1 if an error remains that is not in the baseline, or if
--fail-on applies. It is 2 if the input or the configuration cannot be used.

` + aboutSources,
		Example: `  agentcontract check traces/
  agentcontract check --by team --by region --prices prices.json traces/
  agentcontract check --format html --where team=payments ledger.db > report.html
  agentcontract check --fail-on warning,unchecked --baseline accepted.json --format junit traces/`,
	}
	c := addCheckFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		if err := c.parse(); err != nil {
			return err
		}
		in, err := c.sources.open(names, c.query.Dimensions())
		if err != nil {
			return err
		}
		defer in.Close()
		return c.report(cmd.Context(), in, cmd.OutOrStdout())
	}
	return cmd
}

// checkFlags are what check and run share.
type checkFlags struct {
	flags          queryFlags
	sources        *sourceFlags
	format, failOn *choices
	baselinePath   string

	query *query.Query
	gate  gate.Gate
	// afterFindings is a line for a text report that has findings.
	afterFindings string
}

func addCheckFlags(cmd *cobra.Command) *checkFlags {
	c := &checkFlags{flags: addQueryFlags(cmd, "by"), sources: addSourceFlags(cmd), format: addFormatFlag(cmd, "text", "json", "html", "junit")}
	c.failOn = addFailOnFlag(cmd, "beside errors, fail on: warning, unchecked (no GenAI span was read), unpriced, doubtful",
		"error", gate.OnWarning, gate.OnUnchecked, gate.OnUnpriced, gate.OnDoubtful)
	cmd.Flags().StringVar(&c.baselinePath, "baseline", "", "fail only on kinds of finding that this earlier JSON report lacks")
	_ = cmd.MarkFlagFilename("baseline", "json")
	return c
}

func (c *checkFlags) parse() (err error) {
	c.query, err = c.flags.parse()
	c.gate.FailOn = c.failOn.chosen
	if err = cmp.Or(err, c.format.check(), c.failOn.check()); err != nil || c.baselinePath == "" {
		return err
	}
	file, err := os.Open(c.baselinePath)
	if err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	defer file.Close()
	if c.gate.Baseline, err = gate.ReadBaseline(file); err != nil {
		return fmt.Errorf("--baseline: %s: %w", c.baselinePath, err)
	}
	return nil
}

// report writes it, and returns an exitError if the gate fails it.
func (c *checkFlags) report(ctx context.Context, in *input, out io.Writer) error {
	collectSooner() // Every request and call of the files is in memory until the report is written.
	var report *check.Report
	var html *page.Report
	err := in.reader().Read(ctx, func(v *settle.View) error {
		checker := &check.Checker{View: v, Query: c.query, Policy: in.policy}
		if report = checker.Check(); c.format.one() == "html" {
			html = page.NewReport(checker, report)
		}
		return nil
	})
	if err != nil {
		return err
	}
	result := c.gate.Decide(report, in.Files.Gaps)
	switch c.format.one() {
	case "json":
		err = result.WriteJSON(out, report)
	case "junit":
		err = result.WriteJUnit(out, report)
	case "html":
		err = html.Write(out, result.Notes())
	default:
		err = c.writeText(out, report, result)
	}
	if err == nil && result.Fails() {
		return exitError(exitFailed)
	}
	return err
}

func (c *checkFlags) writeText(out io.Writer, report *check.Report, result *gate.Result) error {
	err := terminalOn(out).Report(report)
	if err == nil && c.afterFindings != "" && len(result.Kinds) > 0 {
		_, err = fmt.Fprintln(out, c.afterFindings)
	}
	if notes := result.Notes(); err == nil && len(notes) > 0 {
		_, err = fmt.Fprintf(out, "\n%s\n", strings.Join(notes, "\n"))
	}
	return err
}
