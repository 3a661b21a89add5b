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
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

var queryFormats = []string{"text", "csv", "json"}

// query is what bill and calls share: their flags, and their sources.
type queryFlags struct {
	cmd              *cobra.Command
	format, from, to string
	period           query.Period
	loadPolicy       func() (*judge.Policy, error)
	// needed is the time whose records bear on the answer.
	needed query.Period
}

func newQuery(cmd *cobra.Command) *queryFlags {
	q := &queryFlags{cmd: cmd, loadPolicy: policyFlags(cmd)}
	cmd.Flags().StringVar(&q.format, "format", "text", "text, csv or json")
	cmd.Flags().StringVar(&q.from, "from", "", "from this time on: 2026-11, 2026-11-01, 2026-11-01T09:00+01:00, or 7d for so long ago")
	cmd.Flags().StringVar(&q.to, "to", "", "until just before this time")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(queryFormats, cobra.ShellCompDirectiveNoFileComp))
	return q
}

// open checks the flags. It takes the keys that are asked about, and how far beyond the period records may matter.
func (q *queryFlags) open(sources, keys []string, reach time.Duration) (source reduce.Source, err error) {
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
		if !slices.Contains(query.BuiltInKeys, key) && !slices.ContainsFunc(dimensions, func(d agentledgerconnector.Dimension) bool { return d.Name == key }) {
			if dimensions = append(dimensions, agentledgerconnector.Dimension{Name: key}); key == "" || attr.MayHoldContent(key) || strings.HasPrefix(key, attr.Prefix) {
				return source, fmt.Errorf("%q cannot be a dimension: it is empty, the processor's own, or may hold prompts, arguments or results", key)
			}
		}
	}
	collectGarbageLessOften()
	q.needed = q.period.Widened(reach)
	var databases, files []string
	for _, name := range sources {
		if sqlstore.IsDatasource(name) {
			databases = append(databases, name)
		} else {
			files = append(files, name)
		}
	}
	return reduce.Source{
		Options: policy.Options(), ByTrace: len(databases) == 1 && len(files) == 0,
		Read: func(ctx context.Context, visit func(*record.Record) error) error {
			for _, datasource := range databases {
				if err := q.readDatabase(ctx, datasource, visit); err != nil {
					return fmt.Errorf("%s: %w", sqlstore.Name(datasource), err)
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

func (q *queryFlags) readDatabase(ctx context.Context, datasource string, visit func(*record.Record) error) error {
	db, err := sqlstore.OpenReadOnly(datasource)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.Read(ctx, sqlstore.Selection{From: q.needed.From, To: q.needed.To}, visit); err != nil {
		return err
	}
	deleted, err := db.DeletedBefore(ctx)
	if q.period.From < deleted {
		warn(q.cmd.ErrOrStderr(), "%s: retention has deleted records from before %s, so the answer is complete only from then on",
			sqlstore.Name(datasource), deleted.AsTime().Format(time.RFC3339))
	}
	return err
}

// narrowToTrace spares reading the times of a database that cannot bear on the calls of the traces with the prefix.
func (q *queryFlags) narrowToTrace(ctx context.Context, datasource, prefix string, source reduce.Source) error {
	db, err := sqlstore.OpenReadOnly(datasource)
	if err != nil {
		return err
	}
	defer db.Close()
	var own query.Period
	source.Read = func(ctx context.Context, visit func(*record.Record) error) error {
		return db.Read(ctx, sqlstore.Selection{Trace: prefix}, func(r *record.Record) error {
			if own.To == 0 {
				own.From = r.Time
			}
			own = query.Period{From: min(own.From, r.Time), To: max(own.To, r.Time+1)}
			return visit(r)
		})
	}
	within := func(reach time.Duration) query.Period {
		return query.Period{From: own.From, To: max(own.To, 1)}.Widened(reach) // With no such trace, there is nothing to read.
	}
	reach, err := reduce.ReachOfCalls(ctx, source, func(reach time.Duration) reduce.Source {
		around, period := source, within(reach)
		around.Read = func(ctx context.Context, visit func(*record.Record) error) error {
			return db.Read(ctx, sqlstore.Selection{From: period.From, To: period.To}, visit)
		}
		return around
	})
	q.needed = within(reach)
	return err
}

func (q *queryFlags) parsePeriod(now time.Time) (err error) {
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
