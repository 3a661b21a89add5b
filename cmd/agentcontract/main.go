// Command agentcontract runs the agent_contract processor's engine on trace files.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

// The exit statuses other than 0.
const (
	exitFailed   = 1
	exitUnusable = 2
)

// exitError ends the program with a status and no message: all has been said.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

func run(arguments []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(arguments)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.Execute()
	if err == nil {
		return 0
	}
	if status, said := errors.AsType[exitError](err); said {
		return int(status)
	}
	fmt.Fprintln(stderr, "agentcontract:", err)
	return exitUnusable
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "agentcontract",
		Short: "Check, explain and repair the traces of AI agents",
		Long: `Check, explain and repair the traces of AI agents, as the agent_contract processor would.
Bill, audit, close and reconcile what its ledger has kept.

A trace file is OTLP JSON, the file exporter's output, the Python console exporter's,
or an export of Jaeger, Tempo, Langfuse, MLflow, Phoenix or ClickHouse,
compressed or not. It may be a directory, or - for standard input. All files of
one command are one stream.`,
		Example: `  agentcontract run -- python agent.py
  agentcontract check traces.jsonl
  agentcontract explain --trace 4bf92f35 traces.jsonl
  agentcontract repair traces.jsonl > repaired.jsonl
  agentcontract bill --by team --prices prices.json ledger.db
  agentcontract calls --outcome rejected ledger.db
  agentcontract serve ledger.db`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		newRunCommand(), newCheckCommand(), newExplainCommand(), newRepairCommand(), newRulesCommand(),
		newBillCommand(), newCallsCommand(), newLedgerCommand(), newReconcileCommand(), newServeCommand(),
	)
	return root
}

// collectSooner trades some CPU for a smaller heap, unless the user has chosen how.
func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(33)
	}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func terminalOn(out io.Writer) *check.Terminal {
	return check.NewTerminal(out, isTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}
