package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/web"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve SOURCE...",
		Short: "Serve spend, budgets and the audit, as pages and an API",
		Long: `Serve spend, budgets and the audit, as pages and an API. It only reads.

A SOURCE is a ledger database (a SQLite file or a postgres:// URL), which gateways
may be writing, or trace files. With no --tokens, it listens on loopback only.`,
		Example: `  agentcontract serve ledger.db
  agentcontract serve --listen :8080 --tokens tokens.txt --budgets budgets.yaml ledger.db`,
	}
	sources := addSourceFlags(cmd)
	listen := cmd.Flags().String("listen", "127.0.0.1:8080", "the address and port")
	tokensPath := cmd.Flags().String("tokens", "", "a file in which each line is a token, and any KEY=VALUE that limit what it sees")
	budgetsPath := cmd.Flags().String("budgets", "", "a YAML list like [{name: payments, where: {team: payments}, monthly_usd: 500}]")
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "the longest that one answer may take")
	cmd.RunE = func(_ *cobra.Command, names []string) (err error) {
		s := &web.Server{Timeout: *timeout, Now: time.Now, Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
		switch {
		case *timeout <= 0:
			return fmt.Errorf("--timeout is %s; it must be above 0", *timeout)
		case slices.Contains(names, "-"):
			return errors.New("serve cannot read standard input; save it to a file")
		case *tokensPath == "" && !web.IsLoopback(*listen):
			return fmt.Errorf("--listen is %q; without --tokens it must be on loopback, as 127.0.0.1:8080 is", *listen)
		case *tokensPath != "":
			if s.Tokens, err = web.ReadTokens(*tokensPath); err != nil {
				return fmt.Errorf("--tokens: %w", err)
			}
		}
		if *budgetsPath != "" {
			if s.Budgets, err = budget.Read(*budgetsPath); err != nil {
				return fmt.Errorf("--budgets: %w", err)
			}
		}
		if err := openForServer(s, sources, names); err != nil {
			return err
		}
		return listenAndServe(cmd, *listen, s)
	}
	return cmd
}

// openForServer also reads the sources once, so that a mistake ends the command.
func openForServer(s *web.Server, sources *sourceFlags, names []string) error {
	needed := (&query.Query{By: slices.Concat(s.Tokens.Keys(), budget.Keys(s.Budgets), []string{web.UsualSplit})}).Dimensions()
	var databases []*source.Database
	opener, err := settle.NewOpener(needed, func(dimensions []string) (*settle.Reader, error) {
		in, err := sources.open(names, dimensions)
		if err != nil {
			return nil, err
		}
		if in.Files.AddFindings(); s.Policy == nil {
			s.Policy, databases = in.policy, in.Databases
		}
		in.Databases = databases // They connect when they are first used, so the new ones need no closing.
		return in.reader(), nil
	})
	if err != nil {
		return err
	}
	s.Open = opener.Open
	reader, _ := opener.Open(nil) // It is open.
	return reader.Read(sources.cmd.Context(), func(v *settle.View) error {
		// A mistyped key would show its reader empty pages, and no reason.
		for _, warning := range (&query.Query{By: s.Tokens.Keys()}).UnknownKeys(v) {
			s.Log.Warn("--tokens: " + warning)
		}
		return nil
	})
}

func listenAndServe(cmd *cobra.Command, address string, s *web.Server) error {
	collectSooner() // Many readers at once would otherwise leave as much garbage as they hold.
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server := &http.Server{Handler: s.Handler(), ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	fmt.Fprintf(cmd.OutOrStdout(), "Open http://%s in a browser. Ctrl-C stops the server.\n", listener.Addr())
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
