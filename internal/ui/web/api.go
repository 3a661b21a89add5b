package web

import (
	"cmp"
	_ "embed"
	"io"
	"slices"
	"strconv"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

//go:embed openapi.yaml
var description string

func apiDescription(r *request) error {
	_, err := io.WriteString(r.begin("application/yaml", ""), description)
	return err
}

const (
	defaultLimit = 1000
	maxLimit     = 10_000
)

// paging checks the parameters of a list. It takes the formats beside JSON, which come whole.
func (r *request) paging(others ...string) (format string, limit int, err error) {
	format = cmp.Or(r.values.Get("format"), "json")
	if formats := slices.Concat(others, []string{"json"}); !slices.Contains(formats, format) {
		return "", 0, badRequest("format is %q; it must be one of %q", format, formats)
	}
	limit, err = strconv.Atoi(cmp.Or(r.values.Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || limit < 1 || limit > maxLimit {
		return "", 0, badRequest("limit is %q; it must be from 1 to %d", r.values.Get("limit"), maxLimit)
	}
	return format, limit, nil
}

func finished(b *query.Bill) (*query.Bill, error) {
	if b.Unfinished {
		return nil, errTooLarge
	}
	return b, nil
}

func apiBill(r *request) error {
	format, limit, err := r.paging("csv", "focus")
	if err != nil {
		return err
	}
	first, err := strconv.ParseUint(cmp.Or(r.values.Get("page"), "0"), 10, 31)
	if err != nil {
		return badRequest("%v", query.ErrBadCursor)
	}
	q := r.query
	if format == "focus" {
		if q, err = render.FocusQuery(q); err != nil {
			return badRequest("%v", err)
		}
	}
	var bill *query.Bill
	if err := r.read(func(v *settle.View) (err error) {
		bill, err = finished(q.Bill(v))
		return err
	}); err != nil {
		return err
	}
	switch format {
	case "csv":
		return render.BillCSV(r.begin(csvType, "bill.csv"), bill)
	case "focus":
		if err := render.CheckFocus(bill); err != nil {
			return badRequest("%v", err)
		}
		return render.Focus(r.begin(csvType, "focus.csv"), bill)
	}
	answer := struct {
		*query.Bill `json:",inline"`
		NextPage    string `json:"next_page,omitzero"`
	}{Bill: bill}
	if bill.Rows = bill.Rows[min(int(first), len(bill.Rows)):]; len(bill.Rows) > limit {
		bill.Rows, answer.NextPage = bill.Rows[:limit], strconv.Itoa(int(first)+limit)
	}
	return render.JSON(r.begin(jsonType, ""), answer)
}

func apiCalls(r *request) error {
	format, limit, err := r.paging("csv")
	if err != nil {
		return err
	}
	if format == "csv" {
		return r.read(func(v *settle.View) error { return render.CallsCSV(r.begin(csvType, "calls.csv"), r.query.Audit(v)) })
	}
	type answer struct {
		query.Caveats `json:",inline"`
		NextPage      string        `json:"next_page,omitzero"`
		Calls         []*query.Call `json:"calls"`
	}
	return answerWith(r, func(v *settle.View) (answer, error) {
		audit := r.query.Audit(v)
		calls, next, err := audit.Page(r.values.Get("page"), limit)
		if err != nil {
			err = badRequest("%v", err)
		}
		return answer{audit.Caveats, next, calls}, err
	})
}

// answerWith writes an answer only once the whole reading has succeeded.
func answerWith[T any](r *request, work func(*settle.View) (T, error)) error {
	var answer T
	if err := r.read(func(v *settle.View) (err error) {
		answer, err = work(v)
		return err
	}); err != nil {
		return err
	}
	return render.JSON(r.begin(jsonType, ""), answer)
}

func apiFindings(r *request) error {
	type answer struct {
		Findings      []*query.FindingCount `json:"findings"`
		query.Caveats `json:",inline"`
	}
	return answerWith(r, func(v *settle.View) (answer, error) {
		return answer{r.query.FindingCounts(v), r.query.FindingCaveats(v)}, nil
	})
}

func apiTrace(r *request) error {
	return answerWith(r, func(v *settle.View) (*check.Detail, error) { return r.detail(v, r.http.PathValue("id")) })
}

func (r *request) standings(v *settle.View) []budget.Standing {
	return budget.Standings(r.Budgets, r.query.Scope, v, r.Now())
}

func apiBudgets(r *request) error {
	return answerWith(r, func(v *settle.View) (map[string][]budget.Standing, error) {
		return map[string][]budget.Standing{"budgets": r.standings(v)}, nil
	})
}
