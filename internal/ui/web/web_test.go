package web

import (
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.yaml.in/yaml/v3"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

var (
	full, limited = strings.Repeat("1", 32), strings.Repeat("2", 32)
	now           = Day(2, 20)
)

const hostile = `<img src=x onerror=alert(1)>`

// zebra is a run of another team, in which every name and number gives it away. It has a doubt, a finding, a denial and an unpriced model.
func zebra(b *agenttest.Builder, parent ptrace.Span) {
	b.Service = "zebra-service"
	agent := b.Add(parent, "agent", 100, 700, agenttest.Agent("zebra-agent").With(agenttest.Attributes{"team": "zebra", "user.id": "zebra-user"}))
	b.Add(agent, "chat", 110, 200, agenttest.Chat(7_777_000, 0, agenttest.Request{Name: "zebra-tool", ID: "zebra-call"}).With(agenttest.Attributes{
		attr.Model: "zebra-model", "acme.zebra_tokens": 5,
	}))
	b.Add(agent, "tool", 210, 9000, agenttest.Tool("zebra-tool", "zebra-call").With(agenttest.Attributes{attr.ToolOutcome: "rejected"}))
}

type site struct {
	*testing.T
	*Server
	books   *Books
	handler http.Handler
}

// newSite has a run of team a in January, which is closed. In February it has one that it shares with zebra, and zebra one of its own.
func newSite(t *testing.T, hasTokens bool) *site {
	shared, other := agenttest.NewBuilder(2), agenttest.NewBuilder(3)
	shared.Origin, other.Origin = Day(2, 3), Day(2, 4)
	root := shared.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent(hostile).With(agenttest.Usage(7_777_100, 10)).With(agenttest.Attributes{"team": "a"}))
	shared.Add(root, "chat", 10, 90, agenttest.Chat(100, 10, agenttest.Request{Name: hostile, ID: "c1"}))
	zebra(shared, shared.Add(root, "tool", 95, 800, agenttest.Tool(hostile, "c1")))
	zebra(other, agenttest.Root)
	books := NewBooks(t, "").Send(Run(1, Day(1, 10), "a", nil), other.Spans).Price(Prices(2, 10, "model-1")).CloseMonth(time.January).
		Send(shared.Spans, Run(4, Day(1, 11), "a", nil))

	policy, err := judge.Compile(judge.DefaultSettings())
	require.NoError(t, err)
	s := &site{T: t, books: books, Server: &Server{
		Open:   func([]string) (*settle.Reader, error) { return books.Reader(nil), nil },
		Policy: policy, Timeout: time.Minute, Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return now },
		Budgets: []budget.Budget{
			{Name: "ours", Where: []facts.Attribute{{Key: "team", Value: "a"}}, Limit: price.NewAmount(5, 0)},
			{Name: "zebra-budget", Where: []facts.Attribute{{Key: "team", Value: "zebra"}}, Limit: price.NewAmount(7, 0)},
			{Name: "with zebra", Limit: price.NewAmount(9, 0)},
		},
	}}
	if hasTokens {
		s.Tokens, err = readTokens(t, "\ufeff# Finance\r\n"+full+"\r\n\r\n"+limited+"  team=\"a\"\r\n")
		require.NoError(t, err)
	}
	s.handler = s.Handler()
	return s
}

func readTokens(t *testing.T, text string) (*Tokens, error) {
	path := filepath.Join(t.TempDir(), "tokens")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return ReadTokens(path)
}

func (s *site) do(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	return w
}

// get follows redirects.
func (s *site) get(target, token string) (status int, body string) {
	r := httptest.NewRequest(http.MethodGet, "http://localhost"+target, nil)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	w := s.do(r)
	if w.Code == http.StatusFound {
		return s.get(w.Header().Get("Location"), token)
	}
	return w.Code, w.Body.String()
}

func traceID(number uint64) string { return agenttest.NewBuilder(number).ID.String() }

// addresses asks each route in every way that could show something.
func (s *site) addresses() (all []string) {
	examples := map[string][]string{
		"by":     slices.Concat(query.BuiltInKeys, []string{"team", "user.id", "trace&top=1"}),
		"where":  {"team%3D", "doubt%3Dusage_unread", "priced%3Dfalse", "user.id%3Dnobody", "trace%3D" + traceID(3)},
		"format": {"csv", "focus&from=2025-02&to=2025-03"}, "outcome": {"rejected"}, "trace": {"ac", traceID(3)},
		"rule": {"outlives_agent", "usage_unread"}, "csv": {"requests", "calls", "findings", "budgets", "runs", "split"}, "from": {"2025-01"}, "to": {"2025-03"},
	}
	for _, r := range s.routes() {
		for _, id := range []string{traceID(2), traceID(3), "ac"} {
			path := strings.NewReplacer("{$}", "", "{id}", id).Replace(r.path)
			all = append(all, path)
			for _, name := range r.parameters {
				for _, value := range examples[name] {
					all = append(all, path+"?"+name+"="+value)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestALimitedTokenFindsNothingOfAnotherTeam(t *testing.T) {
	s := newSite(t, true)
	secret := regexp.MustCompile(`zebra|7,?777,?[01]00|` + traceID(3))
	for range 2 {
		shown := map[string]bool{}
		for _, address := range s.addresses() {
			for _, token := range []string{"", strings.Repeat("3", 32)} {
				status, _ := s.get(address, token)
				require.Equal(t, http.StatusUnauthorized, status, address)
			}
			status, body := s.get(address, limited)
			require.Less(t, status, http.StatusInternalServerError, address)
			// A page repeats what was asked for in its links.
			if strings.Contains(address, traceID(3)) {
				body = strings.ReplaceAll(body, traceID(3), "")
			}
			assert.Empty(t, secret.FindString(body), address)
			if !strings.Contains(address, "usage_unread") {
				assert.NotContains(t, body, "usage_unread", address)
			}
			_, body = s.get(address, full)
			path, _, _ := strings.Cut(address, "?")
			shown[path] = shown[path] || secret.MatchString(body)
		}
		maps.DeleteFunc(shown, func(_ string, isShown bool) bool { return isShown })
		assert.ElementsMatch(t, []string{"/api/v1/openapi.yaml", "/api/v1/traces/ac", "/runs/ac"}, slices.Collect(maps.Keys(shown)), "the others have something to hide")
		s.books.SettleAll()
	}
	absent, _ := s.get("/api/v1/traces/"+traceID(99), limited)
	hidden, _ := s.get("/api/v1/traces/"+traceID(3), limited)
	assert.Equal(t, []int{http.StatusNotFound, http.StatusNotFound}, []int{absent, hidden})
}

func TestTextFromTracesStaysText(t *testing.T) {
	s, seen := newSite(t, false), 0
	for _, address := range s.addresses() {
		w := s.do(httptest.NewRequest(http.MethodGet, "http://localhost"+address, nil))
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
		if _, body := s.get(address, ""); !strings.Contains(address, "csv") && !strings.Contains(address, "focus") {
			assert.NotContains(t, body, "<img", address)
			assert.NotContains(t, body, "<script", address)
			seen += strings.Count(body, "&lt;img")
		}
	}
	assert.Positive(t, seen)
}

func TestWithoutTokensOnlyALoopbackHostIsAnswered(t *testing.T) {
	s := newSite(t, false)
	for host, want := range map[string]int{"localhost:8080": 200, "127.0.0.1": 200, "[::1]:1": 200, "rebound.example": 403, "localhost.example": 403} {
		assert.Equal(t, want, s.do(httptest.NewRequest(http.MethodGet, "http://"+host+"/api/v1/bill", nil)).Code, host)
	}
}

func TestSigningIn(t *testing.T) {
	s := newSite(t, true)
	signIn := func(token, next, site string) *httptest.ResponseRecorder {
		r := httptest.NewRequest(http.MethodPost, "/sign-in", strings.NewReader(url.Values{"token": {token}, "next": {next}}.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Header.Set("Sec-Fetch-Site", site)
		return s.do(r)
	}
	assert.Equal(t, http.StatusUnauthorized, signIn("wrong", "/", "same-origin").Code)
	assert.Equal(t, http.StatusForbidden, signIn(full, "/", "cross-site").Code)
	for next, want := range map[string]string{"/calls?tool=a": "/calls?tool=a", "//other.example": "/", `/\other.example`: "/", "https://other.example": "/"} {
		assert.Equal(t, want, signIn(full, next, "same-origin").Header().Get("Location"))
	}
	cookie := signIn(limited, "/", "same-origin").Result().Cookies()[0]
	assert.True(t, cookie.HttpOnly)
	assert.NotContains(t, cookie.Value, limited)
	r := httptest.NewRequest(http.MethodGet, "/api/v1/bill", nil)
	r.AddCookie(cookie)
	assert.EqualValues(t, 3, gjson.Get(s.do(r).Body.String(), "total.requests").Int())
}

func TestABadTokensFileIsNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"# none":                "has no token",
		"1111":                  "16 characters",
		"team=1111111111111111": "start with a token",
		full + " " + limited:    "limit 1 must be KEY=VALUE",
		full + " model=x":       "for a dimension",
		full + " team=a team=b": "one key twice",
		full + "\n" + full:      "line 2: an earlier line",
	} {
		_, err := readTokens(t, text)
		require.ErrorContains(t, err, want)
		_, afterPath, _ := strings.Cut(err.Error(), "/tokens")
		assert.NotRegexp(t, "1111|2222", afterPath)
	}
}

func TestFailures(t *testing.T) {
	s := newSite(t, false)
	for _, text := range []string{"from=soon", "form=2025-01", "limit=0", "page=x", "format=xml", "format=focus", "by=%zz"} {
		status, body := s.get("/api/v1/bill?"+text, "")
		assert.Equal(t, http.StatusBadRequest, status, text)
		assert.NotEmpty(t, gjson.Get(body, "error").Str)
	}
	s.Timeout = time.Nanosecond
	status, body := s.get("/api/v1/bill", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, body, "took more than")

	s.Timeout, s.Open = time.Minute, func([]string) (*settle.Reader, error) { return nil, errors.New("role hunter2") }
	status, body = s.get("/", "")
	assert.Equal(t, http.StatusInternalServerError, status)
	assert.NotContains(t, body, "hunter2")
}

func TestListsComeInPages(t *testing.T) {
	s := newSite(t, false)
	for address, list := range map[string]string{"/api/v1/bill?by=request": "rows", "/api/v1/calls?": "calls"} {
		_, whole := s.get(address, "")
		var paged []any
		for next, more := "", true; more; more = next != "" {
			_, body := s.get(address+"&limit=2&page="+next, "")
			paged, next = append(paged, gjson.Get(body, list).Value().([]any)...), gjson.Get(body, "next_page").Str
		}
		assert.Greater(t, len(paged), 2)
		assert.Equal(t, gjson.Get(whole, list).Value(), paged)
	}
}

func TestALargeBillDelaysNoSmallOne(t *testing.T) {
	s := newSite(t, false)
	s.largeBill <- struct{}{}
	status, _ := s.get("/api/v1/bill?by=team", "")
	assert.Equal(t, http.StatusOK, status)

	<-s.largeBill
	r := &request{Server: s.Server, http: httptest.NewRequest(http.MethodGet, "/", nil)}
	assert.True(t, r.mayGrow(maxSums-1))
	assert.False(t, r.mayGrow(maxSums))
	r.release()
	assert.Empty(t, s.largeBill)
}

func TestAnEmptyLedgerAndOneWithNoPricesSayWhatToDo(t *testing.T) {
	s, books := newSite(t, false), NewBooks(t, "")
	s.Open = func([]string) (*settle.Reader, error) { return books.Reader(nil), nil }
	_, body := s.get("/", "")
	assert.Contains(t, body, "point an agent")
	books.Send(Run(1, Day(1, 1), "a", nil))
	_, body = s.get("/", "")
	assert.Contains(t, body, "ledger prices")
	assert.Contains(t, body, "January 2025", "the last month that has requests")
}

// described is the API's description.
func described(t *testing.T) gjson.Result {
	var document map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(description), &document))
	text, err := json.Marshal(document)
	require.NoError(t, err)
	return gjson.ParseBytes(text)
}

func resolve(document, node gjson.Result) gjson.Result {
	if reference := node.Get("$ref").Str; reference != "" {
		return document.Get(strings.ReplaceAll(reference[len("#/"):], "/", "."))
	}
	return node
}

// assertDescribed requires a schema to name every member of a value.
func assertDescribed(t *testing.T, document, schema, value gjson.Result, path string) {
	schema = resolve(document, schema)
	switch {
	case value.IsArray():
		for _, item := range value.Array() {
			assertDescribed(t, document, schema.Get("items"), item, path)
		}
	case value.IsObject() && !schema.Get("additionalProperties").Exists():
		properties := schema.Get("properties").Map()
		for _, part := range schema.Get("allOf").Array() {
			maps.Copy(properties, resolve(document, part).Get("properties").Map())
		}
		for name, member := range value.Map() {
			if assert.Contains(t, properties, name, path) {
				assertDescribed(t, document, properties[name], member, path+"."+name)
			}
		}
	}
}

func TestTheDescriptionHoldsAgainstTheRoutes(t *testing.T) {
	s, document := newSite(t, false), described(t)
	got, want := map[string][]string{}, map[string][]string{}
	for path, item := range document.Get("paths").Map() {
		got[path] = nil
		for _, parameter := range item.Get("get.parameters").Array() {
			if parameter = resolve(document, parameter); parameter.Get("in").Str == "query" {
				got[path] = append(got[path], parameter.Get("name").Str)
			}
		}
		slices.Sort(got[path])
	}
	for _, r := range s.routes() {
		if isForPrograms(&http.Request{URL: &url.URL{Path: r.path}}) {
			want[r.path] = slices.Sorted(slices.Values(r.parameters))
		}
	}
	require.Equal(t, want, got)

	for _, address := range s.addresses() {
		path, _, _ := strings.Cut(strings.Replace(address, traceID(2), "{id}", 1), "?")
		schema := document.Get("paths").Map()[path].Get("get.responses.200.content.application/json.schema")
		if status, body := s.get(address, ""); status == http.StatusOK && schema.Exists() && !strings.Contains(address, "format") {
			assertDescribed(t, document, schema, gjson.Parse(body), address)
		}
	}
}
