package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/bill"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/database"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/reduction"
)

var queryFormats = []string{"text", "csv", "json"}

// query is what bill and calls share: their flags, and their sources.
type query struct {
	cmd              *cobra.Command
	format, from, to string
	period           bill.Period
	loadPolicy       func() (*judge.Policy, error)
	// needed is the time whose records bear on the answer.
	needed bill.Period
}

func newQuery(cmd *cobra.Command) *query {
	q := &query{cmd: cmd, loadPolicy: policyFlags(cmd)}
	cmd.Flags().StringVar(&q.format, "format", "text", "text, csv or json")
	cmd.Flags().StringVar(&q.from, "from", "", "from this time on: 2026-11, 2026-11-01, 2026-11-01T09:00+01:00, or 7d for so long ago")
	cmd.Flags().StringVar(&q.to, "to", "", "until just before this time")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(queryFormats, cobra.ShellCompDirectiveNoFileComp))
	return q
}

// open checks the flags. It takes the keys that are asked about, and how far beyond the period records may matter.
func (q *query) open(sources, keys []string, reach time.Duration) (source reduction.Source, err error) {
	if len(sources) == 0 {
		return source, fmt.Errorf("%s needs a ledger database, a file, a directory, or - for standard input", q.cmd.Name())
	}
	if !slices.Contains(queryFormats, q.format) {
		return source, fmt.Errorf("--format is %q; it must be one of %q", q.format, queryFormats)
	}
	if err := q.parsePeriod(time.Now()); err != nil {
		return source, err
	}
	policy, err := q.loadPolicy()
	if err != nil {
		return source, err
	}
	dimensions, err := loadDimensions(q.cmd.Context(), q.cmd.Flag("config").Value.String())
	if err != nil {
		return source, err
	}
	for _, key := range slices.Concat(keys, policy.Inherit()) {
		if !slices.Contains(bill.BuiltInKeys, key) && !slices.ContainsFunc(dimensions, func(d agentledgerconnector.Dimension) bool { return d.Name == key }) {
			if dimensions = append(dimensions, agentledgerconnector.Dimension{Name: key}); key == "" || attr.MayHoldContent(key) || strings.HasPrefix(key, attr.Prefix) {
				return source, fmt.Errorf("%q cannot be a dimension: it is empty, the processor's own, or may hold prompts, arguments or results", key)
			}
		}
	}
	collectGarbageLessOften()
	q.needed = q.period.Widened(reach)
	var databases, files []string
	for _, name := range sources {
		if database.IsDatasource(name) {
			databases = append(databases, name)
		} else {
			files = append(files, name)
		}
	}
	return reduction.Source{
		Options: policy.Options(), ByTrace: len(databases) == 1 && len(files) == 0,
		Read: func(ctx context.Context, visit func(*ledger.Record) error) error {
			for _, datasource := range databases {
				if err := q.readDatabase(ctx, datasource, visit); err != nil {
					return fmt.Errorf("%s: %w", database.Name(datasource), err)
				}
			}
			if len(files) == 0 {
				return nil
			}
			return readRecords(ctx, &input{cmd: q.cmd, paths: files, policy: policy}, dimensions, visit)
		},
	}, nil
}

// collectGarbageLessOften trades some memory for time, unless the user has chosen. A query holds little, and allocates much.
func collectGarbageLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

func (q *query) readDatabase(ctx context.Context, datasource string, visit func(*ledger.Record) error) error {
	db, err := database.OpenReadOnly(datasource)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Read(ctx, database.Selection{From: q.needed.From, To: q.needed.To}, visit); err != nil {
		return err
	}
	deleted, err := db.DeletedBefore(ctx)
	if q.period.From < deleted {
		warn(q.cmd.ErrOrStderr(), "%s: retention has deleted records from before %s, so the answer is complete only from then on",
			database.Name(datasource), deleted.AsTime().Format(time.RFC3339))
	}
	return err
}

// narrowToTrace spares reading the times of a database that cannot bear on the calls of the traces with the prefix.
func (q *query) narrowToTrace(ctx context.Context, datasource, prefix string, source reduction.Source) error {
	db, err := database.OpenReadOnly(datasource)
	if err != nil {
		return err
	}
	defer db.Close()
	var own bill.Period
	source.Read = func(ctx context.Context, visit func(*ledger.Record) error) error {
		return db.Read(ctx, database.Selection{Trace: prefix}, func(r *ledger.Record) error {
			if own.To == 0 {
				own.From = r.Time
			}
			own = bill.Period{From: min(own.From, r.Time), To: max(own.To, r.Time+1)}
			return visit(r)
		})
	}
	within := func(reach time.Duration) bill.Period {
		return bill.Period{From: own.From, To: max(own.To, 1)}.Widened(reach) // With no such trace, there is nothing to read.
	}
	reach, err := reduction.ReachOfCalls(ctx, source, func(reach time.Duration) reduction.Source {
		around, period := source, within(reach)
		around.Read = func(ctx context.Context, visit func(*ledger.Record) error) error {
			return db.Read(ctx, database.Selection{From: period.From, To: period.To}, visit)
		}
		return around
	})
	q.needed = within(reach)
	return err
}

func (q *query) parsePeriod(now time.Time) (err error) {
	if q.period.From, err = parseTime("--from", q.from, now); err != nil {
		return err
	}
	if q.period.To, err = parseTime("--to", q.to, now); err == nil && q.to != "" && q.period.To <= q.period.From {
		return fmt.Errorf("--to is %q; it must be after --from, since it is not included", q.to)
	}
	return err
}

var timeLayouts = []string{"2006-01", time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339}

func parseTime(flag, value string, now time.Time) (pcommon.Timestamp, error) {
	if value == "" {
		return 0, nil
	}
	// Sub saturates, so a date before 1970 or after 2262 becomes the first or the last time that a span can have.
	within := func(t time.Time) pcommon.Timestamp {
		return pcommon.Timestamp(max(0, t.Sub(time.Unix(0, 0))))
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil {
			return within(t), nil
		}
	}
	if number, inDays := strings.CutSuffix(value, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return within(now.UTC().AddDate(0, 0, -int(days))), nil
		}
	}
	if ago, err := time.ParseDuration(value); err == nil && ago > 0 {
		return within(now.Add(-ago)), nil
	}
	return 0, fmt.Errorf("%s is %q; it must be like 2026-11, 2026-11-01 or 2026-11-01T09:00:00+01:00, or an age like 7d or 12h", flag, value)
}
