package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/report"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Count tokens once, and report what is wrong",
		Long: `Count tokens once, and report what is wrong with the traces as they stand.

The exit status is 0 if no error remains, 1 if one does, and 2 if the input or
the configuration cannot be used.`,
		Example: `  agentcontract check traces/
  agentcontract check --by team --config collector.yaml traces.jsonl
  agentcontract check --format html traces.jsonl > report.html`,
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
		return checker.finish(stream, cmd.OutOrStdout())
	})
}

var formats = []string{"text", "json", "html"}

// checker is what check and run share: their flags, the report and the exit status.
type checker struct {
	format, by string
}

func newChecker(cmd *cobra.Command) *checker {
	c := &checker{}
	cmd.Flags().StringVar(&c.format, "format", "text", "text, json or html")
	cmd.Flags().StringVar(&c.by, "by", "", "group totals by this attribute of a span, its resource or its ancestors")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return c
}

// start validates the flags, and returns the stream to add spans to.
func (c *checker) start(policy *judge.Policy) (*report.Stream, error) {
	if !slices.Contains(formats, c.format) {
		return nil, fmt.Errorf("--format is %q; it must be one of %q", c.format, formats)
	}
	return report.NewStream(policy, c.by), nil
}

// finish writes the report, and returns an exitError if the check fails.
func (c *checker) finish(stream *report.Stream, out io.Writer) error {
	result := stream.Check(c.format == "html")
	var err error
	switch c.format {
	case "json":
		err = result.WriteJSON(out)
	case "html":
		err = result.WriteHTML(out)
	default:
		err = terminalOn(out).Report(result)
	}
	if err == nil && result.Summary.Errors > 0 {
		return exitError(exitFailed)
	}
	return err
}
