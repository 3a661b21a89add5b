package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

func newLedgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Settle, price, close or erase in a ledger",
		Long: `Settle, price, close or erase in a ledger, while gateways write it.

A LEDGER is a SQLite file or a postgres:// URL. A command that is interrupted
leaves it whole, and can be run again.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newStatusCommand(), newSettleCommand(), newPricesCommand(), newCloseCommand(), newEraseCommand())
	return cmd
}

// ledger is the one that a command names.
type ledger struct {
	*settle.Ledger
	cmd    *cobra.Command
	db     *sqlstore.DB
	status settle.Status
}

// onLedger gives a command its argument. Its flags are checked first.
func onLedger(cmd *cobra.Command, access sqlstore.Access, check func() error, work func(*ledger) error) *cobra.Command {
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		if len(names) != 1 {
			return fmt.Errorf("%s needs one ledger: a SQLite file or a postgres:// URL", cmd.CommandPath())
		}
		if err := check(); err != nil {
			return err
		}
		db, err := sqlstore.Open(names[0], access)
		if err == nil {
			defer db.Close()
			l := &ledger{Ledger: settle.New(db), cmd: cmd, db: db}
			if l.status, err = l.Status(cmd.Context()); err == nil {
				err = work(l)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", sqlstore.Name(names[0]), err)
		}
		return nil
	}
	return cmd
}

func (l *ledger) say(format string, arguments ...any) {
	fmt.Fprintf(l.cmd.OutOrStdout(), format+"\n", arguments...)
}

// settle migrates the ledger if need be, and settles all that is there.
func (l *ledger) settle() error {
	if l.status.Schema < sqlstore.Version {
		l.say("Migrating from schema %d to %d. Gateways of an earlier release will then wait until they are upgraded.", l.status.Schema, sqlstore.Version)
		if err := l.db.Migrate(l.cmd.Context()); err != nil {
			return err
		}
		l.status.Schema = sqlstore.Version
	}
	line := newProgress(l.cmd.ErrOrStderr())
	defer line.clear()
	var records, requests int64
	return l.Settle(l.cmd.Context(), func(done settle.Progress) {
		records, requests = records+int64(done.Records), requests+int64(done.Requests)
		if done.Requests > 0 {
			line.show("priced", requests, 0, "requests")
		} else {
			line.show("settled", records, l.status.Unsettled, "records")
		}
	})
}

func noFlags() error { return nil }

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status LEDGER", Short: "Show the records, what is unsettled, the prices and the closed months", Example: "  agentcontract ledger status ledger.db"}
	format := addFormatFlag(cmd, "text", "json")
	return onLedger(cmd, sqlstore.Read, format.check, func(l *ledger) error {
		if format.one() == "json" {
			return render.JSON(cmd.OutOrStdout(), l.status)
		}
		return render.StatusText(cmd.OutOrStdout(), l.status)
	})
}

func newSettleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "settle LEDGER", Short: "Settle now, and migrate if needed", Example: "  agentcontract ledger settle ledger.db"}
	return onLedger(cmd, sqlstore.Write, noFlags, func(l *ledger) error {
		l.say("Settling %s.", display.Plural(l.status.Unsettled, "record"))
		if err := l.settle(); err != nil {
			return err
		}
		l.say("The ledger is settled.")
		return nil
	})
}

func newPricesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prices --prices FILE... LEDGER",
		Short:   "Store prices, and price the open months again",
		Example: "  agentcontract ledger prices --prices list.json --prices discounts.json ledger.db",
	}
	paths := cmd.Flags().StringArray("prices", nil, "a file in genai-prices' format; may be repeated, and a later file wins")
	var files []price.File
	var table *price.Table
	check := func() (err error) {
		if len(*paths) == 0 {
			return errors.New("ledger prices needs --prices FILE")
		}
		if files, err = price.ReadFiles(*paths...); err == nil {
			table, err = price.New(files)
		}
		if err != nil {
			return fmt.Errorf("--prices: %w", err)
		}
		return nil
	}
	return onLedger(cmd, sqlstore.Write, check, func(l *ledger) error {
		l.say("Storing the prices %s in place of any others, and pricing the open months again.", table.Digest())
		if err := l.settle(); err != nil {
			return err
		}
		if err := l.SetPrices(cmd.Context(), files); err != nil {
			return err
		}
		if err := l.settle(); err != nil {
			return err
		}
		return l.showBill(func(v *settle.View) *query.Query { return &query.Query{From: v.ClosedUntil} }, "The open months", func(b *query.Bill) {
			b.Warnings = slices.Concat(b.Warnings, table.Warnings(), l.UnusedPrices(table.Digest()))
		})
	})
}

// showBill ends a command with the figures that it has left.
func (l *ledger) showBill(ask func(*settle.View) *query.Query, subject string, amend func(*query.Bill)) error {
	set := &source.Set{Databases: []*source.Database{{DB: l.db}}, Files: &source.Files{}}
	return settle.NewReader(set, nil).Read(l.cmd.Context(), func(v *settle.View) error {
		b := ask(v).Bill(v)
		amend(b)
		l.say("%s: %s, cost %s USD.", subject, display.Plural(b.Total.Requests, "request"), render.Padded(b.Total.Cost, 2))
		for _, line := range slices.Concat(render.Unpriced(b.Unpriced), render.Caveats(b.Caveats)) {
			l.say("%s", line)
		}
		return nil
	})
}

func newCloseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "close --month 2026-11 [--allow unpriced] LEDGER",
		Short:   "Close a month, and all before it",
		Long:    "Close a month, and all before it. Their bills never change again, and this cannot be undone.\nWhat is learnt later is an adjustment in the first open month.",
		Example: "  agentcontract ledger close --month 2026-11 ledger.db",
	}
	name := cmd.Flags().String("month", "", "the month, in UTC, as in 2026-11")
	allow := &choices{name: "allow", allowed: []string{"unpriced"}}
	cmd.Flags().StringSliceVar(&allow.chosen, allow.name, nil, "unpriced: close although some requests have no price")
	var month time.Time
	check := func() (err error) {
		if month, err = time.Parse(settle.MonthLayout, *name); err != nil || month.Year() < 1970 {
			return fmt.Errorf("--month is %q; it must be like 2026-11", *name)
		}
		return cmp.Or(allow.check(), settle.CheckEnded(month, time.Now()))
	}
	return onLedger(cmd, sqlstore.Write, check, func(l *ledger) error {
		l.say("Closing %s and all months before it.", *name)
		if err := l.settle(); err != nil {
			return err
		}
		err := l.Close(cmd.Context(), month, time.Now(), len(allow.chosen) > 0)
		if count, refused := errors.AsType[settle.UnpricedError](err); refused {
			return fmt.Errorf("nothing was closed, since there is no price for %s. `bill --to %s` names the models; store prices with `ledger prices`, or add --allow unpriced",
				display.Plural(int64(count), "request"), month.AddDate(0, 1, 0).Format(settle.MonthLayout))
		}
		if errors.Is(err, settle.ErrClosed) {
			l.say("It was closed already.")
		} else if err != nil {
			return err
		}
		q := &query.Query{From: query.Timestamp(month), To: query.Timestamp(month.AddDate(0, 1, 0))}
		return l.showBill(func(*settle.View) *query.Query { return q }, *name+" is closed", func(*query.Bill) {})
	})
}

func newEraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "erase --where KEY=VALUE LEDGER",
		Short:   "Replace a dimension's value with `erased` everywhere",
		Long:    "Replace a dimension's value with `erased` everywhere, closed months and free pages included. Totals stay.\nThis cannot be undone, and gateways wait while it runs.",
		Example: "  agentcontract ledger erase --where user.id=4711 ledger.db",
	}
	where := cmd.Flags().StringArray("where", nil, "the dimension and its value")
	var pair facts.Attribute
	check := func() (err error) {
		if len(*where) != 1 {
			return errors.New("ledger erase needs one --where KEY=VALUE")
		}
		if pair, err = query.ParseCondition((*where)[0]); err != nil {
			return fmt.Errorf("--where %w", err)
		}
		var isDimension bool
		if pair.Key, isDimension = query.DimensionOf(pair.Key); !isDimension || pair.Value == "" {
			return errors.New("--where must name a dimension, and a value of it")
		}
		return nil
	}
	return onLedger(cmd, sqlstore.Write, check, func(l *ledger) error {
		l.say("Erasing that value of %s, and writing the ledger anew. Gateways wait meanwhile.", display.Escape(pair.Key))
		if err := l.settle(); err != nil {
			return err
		}
		records, groups, err := l.Erase(cmd.Context(), pair)
		if err == nil {
			err = l.db.Vacuum(cmd.Context())
		}
		if err == nil {
			l.say("It was in %s and %s of requests or calls, and is now in none.", display.Plural(records, "record"), display.Plural(groups, "group"))
		}
		return err
	})
}
