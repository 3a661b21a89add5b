package browser

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
)

const (
	fullToken    = "full-0123456789abcdef"
	limitedToken = "limited-0123456789abcdef"
)

// site is a served ledger of March and April 2025. March is closed, and a run of it came late.
type site struct{ url, ledger string }

func serve(t *testing.T) site {
	books := ledgertest.NewBooks(t, "").Price(ledgertest.Prices(2, 10, "model-1"))
	rig := ledgertest.NewRig(t)
	for n := range uint64(90) {
		run := agenttest.Generate(n, agenttest.Options{Faults: n%4 == 0, Start: ledgertest.Day(3, 1).Add(time.Duration(n) * 15 * time.Hour)})
		for _, span := range run.Spans {
			span.Origin.Resource.Resource().Attributes().PutStr("team", []string{"payments", "growth", markup}[n%3])
		}
		rig.Send(run.Spans)
	}
	books.Append(rig.Records).SettleAll().CloseMonth(3).Send(
		ledgertest.Run(1000, ledgertest.Day(3, 9), "growth", nil),
		ledgertest.Run(1001, ledgertest.Day(4, 9), "growth", agenttest.Attributes{attr.Model: "homemade", "acme.widget_tokens": 7}),
	).SettleAll()

	dir, address := t.TempDir(), harness.FreeAddress()
	harness.Background(t, "http://"+address, harness.CLI, "serve", "--listen", address, books.Datasource,
		"--tokens", harness.WriteFile(t, dir, "tokens", fullToken+"\n"+limitedToken+" team=payments\n"),
		"--budgets", harness.WriteFile(t, dir, "budgets.yaml", "[{name: payments, where: {team: payments}, monthly_usd: 5}, {name: growth, where: {team: growth}, monthly_usd: 5}]"))
	return site{"http://" + address, books.Datasource}
}

const april = "?from=2025-04&to=2025-05"

func (s site) signIn(p page, token string) {
	p.visit(s.url + "/" + april)
	p.focus("[name=token]", "")
	p.loading(func() { p.typeKeys(token + enter) })
}

// ask returns some values of the command line's answer for April.
func (s site) ask(p page, path string, arguments ...string) (values []string) {
	answer := harness.Command(p, "", nil, harness.CLI, append(arguments, "--from", "2025-04", "--to", "2025-05", "--format", "json", s.ledger)...)
	for _, value := range gjson.Get(answer, path).Array() {
		values = append(values, value.String())
	}
	require.NotEmpty(p, values)
	return values
}

func TestFromTheTotalToOneRequestByKeyboard(t *testing.T) {
	s := serve(t)
	inEachBrowser(t, "light", func(p page) {
		s.signIn(p, fullToken)
		assert.False(p, p.isDark())
		assert.Equal(p, s.ask(p, "rows.#.by.team", "bill", "--by", "team"), p.column("split", "team"))
		assert.Equal(p, s.ask(p, "rows.#.cost", "bill", "--by", "team"), p.column("split", "Cost"))
		assert.Contains(p, p.text(".cards"), s.ask(p, "total.cost", "bill")[0])
		assert.Contains(p, strings.ToLower(p.text(".notice")), "adjustment")
		assert.Zero(p, evaluate[int](p, "document.images.length"))
		p.typeKeys(tab)
		assert.Equal(p, "Skip to the content", p.focused())

		p.follow("[data-table=split] a", "payments")
		costs := s.ask(p, "rows.#.cost", "bill", "--by", "trace", "--where", "team=payments")
		assert.Equal(p, costs, p.column("runs", "Cost"))
		p.follow("[data-table=runs] td a", "")
		assert.Contains(p, p.text(".cards"), costs[0])
		p.press(".waterfall a", "$")
		p.awaitTarget("")
		assert.Contains(p, p.text(":target"), "input_tokens at $2.00")

		p.visit(s.url + "/" + april)
		p.follow(".chart a.column", "")
		assert.Contains(p, p.text("h1"), "Runs")
		for _, notice := range []string{"usage_unread", "homemade"} {
			p.visit(s.url + "/" + april)
			p.follow(".notice a", notice)
			assert.Equal(p, []string{"1"}, p.column("runs", "Unpriced"))
		}
		p.visit(s.url + "/?from=2025-03&to=2025-04")
		assert.Contains(p, p.text(".notice"), "closed")
	})
}

func TestTheAuditIsSearchedByKeyboard(t *testing.T) {
	s := serve(t)
	inEachBrowser(t, "light", func(p page) {
		s.signIn(p, fullToken)
		p.follow("nav a", "Tool calls")
		for _, outcome := range []string{"rejected", "unknown"} {
			p.focus("[value="+outcome+"]", "")
			p.typeKeys(" ")
		}
		p.follow(".filters button", "Show")
		p.loading(func() { p.run("location.reload()") })
		assert.Equal(p, s.ask(p, "calls.#.outcome", "calls", "--outcome", "rejected,unknown"), p.column("calls", "Outcome"))
		p.follow("[data-table=calls] td a", "")
		p.awaitTarget(".span")
	})
}

func TestATeamLeadsPagesOnAPhoneInTheDark(t *testing.T) {
	s := serve(t)
	inEachBrowser(t, "dark", func(p page) {
		s.signIn(p, "not-a-token-0123456789")
		assert.Empty(p, p.texts(".cards"))
		s.signIn(p, limitedToken)
		assert.True(p, p.isDark())
		assert.Contains(p, p.text(".cards"), s.ask(p, "total.cost", "bill", "--where", "team=payments")[0])
		look := func(name string) {
			p.assertFits(name, 1280)
			p.assertFits(name, 375)
			assert.NotRegexp(p, "growth|onerror|homemade", evaluate[string](p, "document.body.innerHTML"), name)
		}
		for _, name := range []string{"Spend", "Tool calls", "Findings", "Budgets", "Runs"} {
			p.follow("nav a", name)
			look(name)
		}
		p.visit(s.url + "/runs" + april)
		p.follow("[data-table=runs] td a", "")
		look("Run")
		p.follow("button", "Sign out")
		assert.Empty(p, p.texts(".cards"))
	})
}
