package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// redirect is returned by a page whose view has another address.
type redirect string

func (r redirect) Error() string { return string(r) }

// onPage writes a page, or with the parameter csv one of its tables.
func onPage(build func(*request, *settle.View) (*page.Served, error)) func(*request) error {
	return func(r *request) error {
		wanted := r.values.Get("csv")
		r.values.Del("csv")
		var p *page.Served
		err := r.read(func(v *settle.View) (err error) {
			p, err = build(r, v)
			return err
		})
		if to, moved := errors.AsType[redirect](err); moved {
			http.Redirect(r.w, r.http, string(to), http.StatusFound)
			return nil
		}
		if err != nil {
			return err
		}
		tables := p.Tables
		if p.Run != nil {
			tables = slices.Concat(tables, p.Run.Tables)
		}
		for _, t := range tables {
			if t.ID == wanted {
				return t.WriteCSV(r.begin(csvType, t.ID+".csv"))
			}
			if len(t.Rows) > 0 && len(t.Links) == 0 {
				t.Links = download(address{r.http.URL.Path, r.values}.with("csv", t.ID))
			}
		}
		if wanted != "" {
			return badRequest("this page has no table %q", wanted)
		}
		return p.Write(r.begin(htmlType, ""))
	}
}

func download(from address) []page.Link {
	return []page.Link{{Text: "Download CSV", Href: from.String()}}
}

// address is a page with its parameters.
type address struct {
	path   string
	values url.Values
}

func (a address) String() string { return strings.TrimSuffix(a.path+"?"+a.values.Encode(), "?") }

// with replaces a parameter. With no value, it removes it.
func (a address) with(name string, values ...string) address {
	a.values = maps.Clone(a.values)
	a.values[name] = values
	return a
}

// where adds a condition.
func (a address) where(key, value string) address {
	if condition := key + "=" + value; !slices.Contains(a.values["where"], condition) {
		return a.with("where", append(slices.Clip(a.values["where"]), condition)...)
	}
	return a
}

// to returns another page, with this one's period and conditions.
func (r *request) to(path string) address {
	a := address{path, url.Values{}}
	for _, name := range selecting {
		a.values[name] = r.values[name]
	}
	return a
}

func (r *request) here() address { return address{r.http.URL.Path, r.values}.with("page") }

// toSpan leads to a run, and to one of its spans if that is not empty.
func (r *request) toSpan(traceID, spanID string) string {
	switch run := r.to("/runs/" + traceID); {
	case traceID == "":
		return ""
	case spanID == "":
		return run.String()
	default:
		return run.with("span", spanID).String() + "#" + page.SpanAnchor(traceID, spanID)
	}
}

func (r *request) newPage(title string) *page.Served {
	p := &page.Served{Title: title, IsSignedIn: r.Tokens != nil}
	for _, link := range [...]page.Link{
		{Text: "Spend", Href: "/"}, {Text: "Runs", Href: "/runs"}, {Text: "Tool calls", Href: "/calls"}, {Text: "Findings", Href: "/findings"}, {Text: "Budgets", Href: "/budgets"},
	} {
		link.IsCurrent = link.Href == r.http.URL.Path || strings.HasPrefix(r.http.URL.Path, link.Href+"/")
		// What could not be shown must not follow the reader to every page.
		if title != "" {
			link.Href = r.to(link.Href).String()
		}
		p.Nav = append(p.Nav, link)
	}
	for _, limit := range r.query.Scope {
		p.Scope += limit.Key + "=" + limit.Value + " "
	}
	return p
}

// newPeriodPage is a page about the query's period and conditions, with a form for them and for more fields.
func (r *request) newPeriodPage(title string, fields ...page.Field) *page.Served {
	p, shown := r.newPage(title), r.period()
	p.Subtitle, p.Periods = shown.String(), r.periodLinks(shown)
	dates := []page.Field{
		{Label: "From", Name: "from", Kind: "date", Value: shown.from.Format(time.DateOnly)},
		{Label: "Up to, not including", Name: "to", Kind: "date", Value: shown.to.Format(time.DateOnly)},
	}
	p.Form = &page.Form{Action: r.http.URL.Path, Fields: append(dates, fields...), Kept: url.Values{"where": r.values["where"]}}
	for i, condition := range r.values["where"] {
		without := r.here().with("where", slices.Delete(slices.Clone(r.values["where"]), i, i+1)...)
		p.Conditions = append(p.Conditions, page.Link{Text: display.Escape(condition), Href: without.String()})
	}
	return p
}

// billNotices says all that bears on a bill's total. Doubts and unpriced requests lead to their runs.
func (r *request) billNotices(b *query.Bill) (notices []page.Notice) {
	runs := r.to("/runs")
	if b.Total.Requests > 0 && !b.HasPrices() {
		notices = append(notices, page.Say("info", "There are no prices yet",
			"Tokens are counted, and have no cost. Store a price table with `agentcontract ledger prices --prices FILE LEDGER`, or start this server with `--prices FILE`."))
	}
	var closed []string
	for _, c := range b.Closed {
		closed = append(closed, render.Closed(c))
	}
	if len(closed) > 0 {
		notices = append(notices, page.Say("info", "Closed", closed...))
	}
	if a := b.Adjustments; a != nil {
		text := fmt.Sprintf("%s and %s", page.Dollars(a.Dollars(), 2), display.Plural(a.Requests, "request"))
		notices = append(notices, page.Notice{Class: "info", Title: "Adjustments", Items: []page.Item{{
			Link: page.Link{Text: text, Href: r.to("/").with("by", query.UsageMonth).String()},
			Rest: "This part of the total is about closed months, and was learnt after they were closed.",
		}}})
	}
	return slices.Concat(notices,
		page.CaveatNotices(b.Caveats, func(reason string) string { return runs.where(query.Doubt, reason).String() }),
		page.UnpricedNotices(b.Unpriced, func(u query.Unpriced) string {
			return runs.where(query.Priced, "false").where(query.Model, u.Model).String()
		}))
}

// troubleLinks lead from some requests to the runs of those that are unpriced, and to the reasons of those that are doubtful.
func troubleLinks(runs address) (unpriced, doubtful string) {
	return runs.where(query.Priced, "false").String(), address{"/", runs.values}.with("by", query.Doubt).String()
}

func (r *request) totalCards(b *query.Bill) []page.Card {
	unpriced, doubtful := troubleLinks(r.to("/runs"))
	return page.TotalCards(&b.Total, b.HasPrices(), unpriced, doubtful)
}
