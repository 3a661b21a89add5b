package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

// sourceFlags say how sources are read and priced.
type sourceFlags struct {
	cmd                     *cobra.Command
	configPath, processorID string
	pricePaths              []string
}

func addConfigFlags(cmd *cobra.Command) *sourceFlags {
	f := &sourceFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.configPath, "config", "", "read trace files with the settings in this collector configuration")
	cmd.Flags().StringVar(&f.processorID, "processor", "", "the processor in --config, such as agent_contract/strict")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml")
	return f
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	f := addConfigFlags(cmd)
	cmd.Flags().StringArrayVar(&f.pricePaths, "prices", nil, "price by this file in genai-prices' format, and not by the ledger's own; may be repeated, and a later file wins")
	_ = cmd.MarkFlagFilename("prices")
	return f
}

func (f *sourceFlags) loadPolicy() (*judge.Policy, error) {
	return loadPolicy(f.cmd.Context(), f.configPath, f.processorID)
}

// input is the sources of a command.
type input struct {
	policy *judge.Policy
	prices *price.Table
	*source.Set
}

// prepare reads the settings and the prices. It takes the dimensions that are asked about.
func (f *sourceFlags) prepare(asked []string) (in *input, err error) {
	in = &input{}
	if in.policy, err = f.loadPolicy(); err != nil {
		return nil, err
	}
	dimensions, err := loadDimensions(f.cmd.Context(), f.configPath)
	if err != nil {
		return nil, err
	}
	if in.prices, err = price.Load(f.pricePaths...); err != nil {
		return nil, fmt.Errorf("--prices: %w", err)
	}
	in.Set = &source.Set{Files: source.NewFiles(in.policy, record.Resolver(dimensions).With(asked...))}
	return in, nil
}

// open also reads the sources that are files. The caller closes the input.
func (f *sourceFlags) open(names, asked []string) (*input, error) {
	if len(names) == 0 {
		return nil, fmt.Errorf("%s needs a ledger database, a file, a directory, or - for standard input", f.cmd.Name())
	}
	in, err := f.prepare(asked)
	if err != nil {
		return nil, err
	}
	return in, readFiles(f.cmd, func(options tracefile.Options) (err error) {
		in.Set, err = source.Open(names, in.Files, options)
		return err
	})
}

func (in *input) reader() *settle.Reader { return settle.NewReader(in.Set, in.prices) }

// answer runs the work on the sources.
func (f *sourceFlags) answer(names []string, q *query.Query, work func(*input, *settle.View) error) error {
	in, err := f.open(names, q.Dimensions())
	if err != nil {
		return err
	}
	defer in.Close()
	return in.reader().Read(f.cmd.Context(), func(v *settle.View) error { return work(in, v) })
}

// maxSkippedNamed bounds the note on files that hold no traces.
const maxSkippedNamed = 3

// readFiles shows progress, and afterwards names the files that were passed over.
func readFiles(cmd *cobra.Command, read func(tracefile.Options) error) error {
	var skipped []string
	line := newProgress(cmd.ErrOrStderr())
	err := read(tracefile.Options{
		Stdin:    cmd.InOrStdin(),
		Skipped:  func(path, _ string) { skipped = append(skipped, path) },
		Progress: func(done, total int64) { line.show("read", done/1e6, total/1e6, "MB") },
	})
	if line.clear(); len(skipped) == 0 {
		return err
	}
	named, more := skipped[:min(len(skipped), maxSkippedNamed)], ""
	if len(named) < len(skipped) {
		more = fmt.Sprintf(" and %d more", len(skipped)-len(named))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "agentcontract: skipped, as hidden or not traces: %q%s\n", named, more)
	return err
}

// repeatCaveats tells a person of what a format for programs has no room to explain.
func repeatCaveats(cmd *cobra.Command, lines ...[]string) {
	for _, line := range slices.Concat(lines...) {
		fmt.Fprintln(cmd.ErrOrStderr(), line)
	}
}
