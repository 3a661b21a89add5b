// Package web serves a ledger to people and to programs. It only reads.
package web

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
)

// Server answers from some sources.
type Server struct {
	// Open returns a reader that knows at least these dimensions.
	Open   func(dimensions []string) (*settle.Reader, error)
	Policy *judge.Policy
	// Tokens is nil for a server that only its own machine may use.
	Tokens  *Tokens
	Budgets []budget.Budget
	// Timeout bounds each answer.
	Timeout time.Duration
	Log     *slog.Logger
	Now     func() time.Time

	// largeBill admits one bill at a time that has more than a few sums, so that those bound the memory and delay no other.
	largeBill chan struct{}
}

// route is an address that takes GET.
type route struct {
	path string
	// parameters are all that it takes.
	parameters []string
	answer     func(*request) error
}

var (
	selecting = []string{"from", "to", "where"}
	ofCalls   = []string{"tool", "outcome", "decided-by", "finding", "trace"}
	paging    = []string{"limit", "page", "format"}
)

func (s *Server) routes() []route {
	return []route{
		{"/api/v1/bill", slices.Concat(selecting, paging, []string{"by", "top"}), apiBill},
		{"/api/v1/calls", slices.Concat(selecting, paging, ofCalls), apiCalls},
		{"/api/v1/findings", selecting, apiFindings},
		{"/api/v1/traces/{id}", nil, apiTrace},
		{"/api/v1/budgets", nil, apiBudgets},
		{"/api/v1/openapi.yaml", nil, apiDescription},
		{"/metrics", nil, metrics},
		{"/{$}", slices.Concat(selecting, []string{"by", "csv"}), onPage(spendPage)},
		{"/runs", slices.Concat(selecting, []string{"trace", "csv"}), onPage(runsPage)},
		{"/runs/{id}", slices.Concat(selecting, []string{"span", "csv"}), onPage(runPage)},
		{"/calls", slices.Concat(selecting, ofCalls, []string{"page", "csv"}), onPage(callsPage)},
		{"/findings", slices.Concat(selecting, []string{"rule", "csv"}), onPage(findingsPage)},
		{"/budgets", slices.Concat(selecting, []string{"csv"}), onPage(budgetsPage)},
	}
}

// Handler returns the whole site.
func (s *Server) Handler() http.Handler {
	s.largeBill = make(chan struct{}, 1)
	mux := http.NewServeMux()
	for _, r := range s.routes() {
		mux.Handle("GET "+r.path, s.handle(r))
	}
	mux.Handle("GET /", s.handle(route{answer: func(*request) error { return &failure{http.StatusNotFound, "there is nothing at this address"} }}))
	if s.Tokens != nil {
		mux.HandleFunc("POST /sign-in", s.signIn)
		mux.HandleFunc("POST /sign-out", signOut)
	}
	site := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", page.Policy+"; form-action 'self'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "private, no-cache")
		// A page elsewhere could give its own name our address, and then read from us.
		if s.Tokens == nil && !IsLoopback(r.Host) {
			writeFailure(w, r, &failure{http.StatusForbidden, "without --tokens, the server answers only to localhost or a loopback address"}, nil)
			return
		}
		site.ServeHTTP(w, r)
	})
}

// IsLoopback reports whether an address, with or without a port, names only this machine.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func (s *Server) handle(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, asked *http.Request) {
		scope, admitted := s.Tokens.admit(asked)
		if !admitted {
			refuse(w, asked, asked.URL.RequestURI(), "")
			return
		}
		ctx, cancel := context.WithTimeout(asked.Context(), s.Timeout)
		defer cancel()
		// A client that stops reading must not keep a transaction open.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(2 * s.Timeout))
		r := &request{Server: s, w: w, http: asked.WithContext(ctx)}
		defer r.release()
		err := r.parse(route, scope)
		if err == nil {
			err = route.answer(r)
		}
		if err != nil {
			r.fail(err)
		}
	}
}
