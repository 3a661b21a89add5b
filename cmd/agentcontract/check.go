package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/gate"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Count tokens once, and report what is wrong",
		Long: `Count tokens once, and report what is wrong with the traces as they stand.

The exit status is 1 if an error remains that is not in the baseline, or if
--fail-on applies. It is 2 if the input or the configuration cannot be used.`,
		Example: `  agentcontract check traces/
  agentcontract check --by team --config collector.yaml traces.jsonl
  agentcontract check --by team --by region --prices prices.json traces/
  agentcontract check --format html traces.jsonl > report.html
  agentcontract check --fail-on warning,unchecked --baseline accepted.json --format junit traces/`,
	}
	checker := newChecker(cmd)
	return onFiles(cmd, func(in *input) error {
		stream, err := checker.start(in.policy)
		if err != nil {
			return err
		}
		if err := in.read(stream.Add); err != nil {
			return err
		}
		return checker.finish(stream, in.warnings, cmd.OutOrStdout())
	})
}

var (
	formats   = []string{"text", "json", "html", "junit"}
	failModes = []string{"error", "warning", "unchecked"}
)

// checker is what check and run share: their flags, the report and the exit status.
type checker struct {
	format, baselinePath   string
	by, pricePaths, failOn []string
	gate                   gate.Gate
	stderr                 func() io.Writer
	// afterFindings is a line for a text report that has findings.
	afterFindings string
}

func newChecker(cmd *cobra.Command) *checker {
	c := &checker{stderr: cmd.ErrOrStderr}
	cmd.Flags().StringVar(&c.format, "format", "text", "text, json, html or junit")
	cmd.Flags().StringArrayVar(&c.by, "by", nil, "group totals by this attribute of a span, its resource or its ancestors; may be repeated")
	cmd.Flags().StringArrayVar(&c.pricePaths, "prices", nil, "add costs, by this file in genai-prices' format; may be repeated, and a later file wins")
	cmd.Flags().StringSliceVar(&c.failOn, "fail-on", nil, "beside errors, fail on: warning, or unchecked (no GenAI span was read); may be repeated")
	cmd.Flags().StringVar(&c.baselinePath, "baseline", "", "fail only on kinds of finding that this earlier JSON report lacks")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(failModes, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.MarkFlagFilename("baseline", "json")
	_ = cmd.MarkFlagFilename("prices")
	return c
}

// start validates the flags, and returns the stream to add spans to.
func (c *checker) start(policy *judge.Policy) (*check.Stream, error) {
	if !slices.Contains(formats, c.format) {
		return nil, fmt.Errorf("--format is %q; it must be one of %q", c.format, formats)
	}
	for _, mode := range c.failOn {
		if !slices.Contains(failModes, mode) {
			return nil, fmt.Errorf("--fail-on is %q; it must be one of %q", mode, failModes)
		}
	}
	c.gate = gate.Gate{FailOnWarning: slices.Contains(c.failOn, "warning"), FailOnUnchecked: slices.Contains(c.failOn, "unchecked")}
	if c.baselinePath != "" {
		file, err := os.Open(c.baselinePath)
		if err != nil {
			return nil, fmt.Errorf("--baseline: %w", err)
		}
		defer file.Close()
		if c.gate.Baseline, err = gate.ReadBaseline(file); err != nil {
			return nil, fmt.Errorf("--baseline: %s: %w", c.baselinePath, err)
		}
	}
	stream := check.NewStream(policy, c.by...)
	var err error
	stream.Prices, err = loadPrices(c.stderr(), c.pricePaths)
	return stream, err
}

// finish writes the report, and returns an exitError if the gate fails it.
func (c *checker) finish(stream *check.Stream, inputWarnings []string, out io.Writer) error {
	checked := stream.Check(c.format == "html")
	result := c.gate.Decide(checked, inputWarnings)
	var err error
	switch c.format {
	case "json":
		err = result.WriteJSON(out, checked)
	case "junit":
		err = result.WriteJUnit(out, checked)
	case "html":
		err = checked.WriteHTML(out, result.Notes()...)
	default:
		err = terminalOn(out).Report(checked)
		if err == nil && c.afterFindings != "" && len(result.Kinds) > 0 {
			_, err = fmt.Fprintln(out, c.afterFindings)
		}
		if notes := result.Notes(); err == nil && len(notes) > 0 {
			_, err = fmt.Fprintf(out, "\n%s\n", strings.Join(notes, "\n"))
		}
	}
	if err == nil && result.Fails() {
		return exitError(exitFailed)
	}
	return err
}
