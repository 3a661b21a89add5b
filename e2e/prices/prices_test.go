// Package prices compares our costs with those of the genai-prices Python package.
package prices

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
)

var otherTable = flag.String("table", "", "absolute path of a price file to compare by, in place of the package's own")

// reference is a request, and the package's answer.
type reference struct {
	Provider, Model string
	Time            time.Time
	Counts          map[string]int64
	Context         map[string]string
	Cost, Refusal   string
	// Retries are a refused request's costs in the forms that only we try: without its prefix, or at AWS.
	Retries []string
	// Keys are the prices that were in force.
	Keys []string
	// Entry is the model that the request was made from. Reached says that its name matched that model.
	Entry   string
	Reached bool
}

func (r *reference) request() *price.Request {
	var counts usage.Counts
	for name, count := range r.Counts {
		unit := usage.Must(strings.Replace(name, "output_reasoning_tokens", "reasoning_tokens", 1))
		counts[unit] = count * unit.Scale()
	}
	return &price.Request{
		Provider: r.Provider, Model: r.Model, Time: r.Time, Use: price.Use{Requests: 1, Usage: counts.Usage()},
		Terms: provider.Terms{Tier: r.Context["service_tier"], Speed: r.Context["speed"], Batch: r.Context["processing"] == "batch"},
	}
}

var lackingKey = regexp.MustCompile(`the model has no (\w+); if that is free`)

// lacksPrice reports whether we refuse for a unit that truly has no price. The package charges 0 for it.
func (r *reference) lacksPrice(reason string) bool {
	match := lackingKey.FindStringSubmatch(reason)
	return match != nil && !slices.Contains(r.Keys, match[1])
}

func TestCostsEqualThoseOfGenAIPrices(t *testing.T) {
	dir := t.TempDir()
	harness.Command(t, "", nil, cmp.Or(os.Getenv("UV"), "uv"),
		"run", "-q", "--no-project", "--no-python-downloads", "--with-requirements", "requirements.txt", "reference.py", dir, *otherTable)
	table, err := price.Load(filepath.Join(dir, "table.json"))
	require.NoError(t, err)
	assert.Empty(t, table.Warnings())
	cases, err := os.Open(filepath.Join(dir, "cases.jsonl"))
	require.NoError(t, err)
	defer cases.Close()

	tally, reached, units := map[string]int{}, map[string]bool{}, map[string]bool{}
	for decoder := json.NewDecoder(cases); decoder.More(); {
		var want reference
		require.NoError(t, decoder.Decode(&want))
		if want.Entry != "" {
			reached[want.Entry] = reached[want.Entry] || want.Reached
		}
		request := want.request()
		tariff := table.Tariff(request)
		got := tariff.Cost(request.Use).String()
		switch {
		case want.Refusal != "" && !tariff.IsPriced():
			tally["refused by both"]++
		case want.lacksPrice(tariff.Unpriced):
			tally["unpriced for a unit with no rate"]++
		case tariff.IsPriced() && got == want.Cost:
			tally["equal"]++
			tally["equal, by a variant"] += min(1, len(want.Context))
			for name := range want.Counts {
				units[name] = true
			}
		case tariff.IsPriced() && slices.Contains(want.Retries, got):
			tally["equal in another form"]++
		default:
			t.Errorf("%+v: got %s %s", want, got, tariff.Unpriced)
			tally["different"]++
			require.Less(t, tally["different"], 20)
		}
	}
	t.Logf("%d models; requests: %v", len(reached), tally)
	for entry, isReached := range reached {
		assert.True(t, isReached, "no name was tried that matches %s", entry)
	}
	assert.Positive(t, tally["equal, by a variant"])
	assert.Len(t, units, int(usage.Units)-1, "every unit but requests, which each case has one of")
}
