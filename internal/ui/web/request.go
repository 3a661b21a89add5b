package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// request is one that has been admitted.
type request struct {
	*Server
	w      http.ResponseWriter
	http   *http.Request
	values url.Values
	query  *query.Query
	// isLarge is set while it has the server's largeBill, and isWriting once its answer has begun.
	isLarge, isWriting bool
}

// failure is an error that the client is told of.
type failure struct {
	status  int
	message string
}

func (f *failure) Error() string { return f.message }

func badRequest(format string, arguments ...any) error {
	return &failure{http.StatusBadRequest, fmt.Sprintf(format, arguments...)}
}

func (r *request) parse(route route, scope []facts.Attribute) (err error) {
	r.query = &query.Query{Scope: scope}
	if r.values, err = url.ParseQuery(r.http.URL.RawQuery); err != nil {
		return badRequest("the address cannot be read: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		if !slices.Contains(route.parameters, name) && route.path != "" {
			return badRequest("there is no parameter %q here; there are %q", name, route.parameters)
		}
		// A form sends its empty fields too.
		if slices.Equal(r.values[name], []string{""}) && name != "by" && name != "where" {
			delete(r.values, name)
		}
	}
	parsed, err := query.Parse(r.values, r.Now())
	if err != nil {
		return badRequest("%v", err)
	}
	r.query, parsed.Scope, parsed.MayGrow = parsed, scope, r.mayGrow
	return nil
}

// maxSums bounds the memory of one bill. The command line has no such limit.
const maxSums = 400_000

var errTooLarge = badRequest("the answer has more than %d rows; ask for a shorter period or fewer keys, or use agentcontract bill", maxSums)

func (r *request) mayGrow(sums int) bool {
	if !r.isLarge {
		select {
		case r.largeBill <- struct{}{}:
			r.isLarge = true
		case <-r.http.Context().Done():
		}
	}
	return r.isLarge && sums < maxSums
}

func (r *request) release() {
	if r.isLarge {
		<-r.largeBill
	}
}

// read runs the work on the sources as they are now.
func (r *request) read(work func(*settle.View) error) error {
	reader, err := r.Open(r.query.Dimensions())
	if err != nil {
		return err
	}
	return reader.Read(r.http.Context(), work)
}

func (r *request) checker(v *settle.View) *check.Checker {
	return &check.Checker{View: v, Query: r.query, Policy: r.Policy}
}

// detail describes the trace that the address names.
func (r *request) detail(v *settle.View, id string, sought ...string) (*check.Detail, error) {
	if id = query.TraceID(id); !query.IsTraceID(id) {
		return nil, badRequest("a trace's id has up to 32 hexadecimal digits")
	}
	d, err := r.checker(v).Detail(id, sought...)
	switch {
	case errors.Is(err, check.ErrNoTrace):
		return nil, &failure{http.StatusNotFound, "no run has that id; a ledger keeps only traces with an agent, a model call or a tool, and only until its retention"}
	case err != nil:
		return nil, badRequest("%v", err)
	}
	return d, nil
}

// begin starts an answer. A name makes it a download.
func (r *request) begin(contentType, name string) io.Writer {
	r.isWriting = true
	r.w.Header().Set("Content-Type", contentType)
	if name != "" {
		r.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	}
	return r.w
}

const (
	jsonType = "application/json"
	csvType  = "text/csv; charset=utf-8"
	htmlType = "text/html; charset=utf-8"
)

func (r *request) fail(err error) {
	told, isTold := errors.AsType[*failure](err)
	switch ended := r.http.Context().Err(); {
	case errors.Is(ended, context.Canceled):
		return
	case ended != nil:
		told = &failure{http.StatusServiceUnavailable, fmt.Sprintf("the answer took more than %s; ask for a shorter period, or use the command line", r.Timeout)}
	case !isTold:
		// The error may name a host or a role.
		r.Log.Error("cannot read the sources", "error", err)
		told = &failure{http.StatusInternalServerError, "the ledger cannot be read; the server's log says why"}
	}
	if r.isWriting {
		panic(http.ErrAbortHandler) // A list that just ended would pass for a whole one.
	}
	writeFailure(r.w, r.http, told, r.newPage(""))
}

func isForPrograms(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics"
}

// writeFailure answers a program in JSON, and a person with a page. That may be nil.
func writeFailure(w http.ResponseWriter, r *http.Request, f *failure, p *page.Served) {
	if isForPrograms(r) {
		w.Header().Set("Content-Type", jsonType)
		w.WriteHeader(f.status)
		_ = render.JSON(w, map[string]string{"error": f.message}) // A client that has left needs no answer.
		return
	}
	p = cmp.Or(p, &page.Served{})
	p.Title = cmp.Or(p.Title, http.StatusText(f.status))
	if f.message != "" {
		p.Notices = []page.Notice{page.Say("warning", "This cannot be shown", strings.ToUpper(f.message[:1])+f.message[1:]+".")}
	}
	w.Header().Set("Content-Type", htmlType)
	w.WriteHeader(f.status)
	_ = p.Write(w)
}
