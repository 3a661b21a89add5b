// Package prices compares our costs with those of the genai-prices Python package.
package prices

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
)

var otherTable = flag.String("table", "", "absolute path of a price file to compare by, in place of the package's own")

// reference is a request, and the package's answer.
type reference struct {
	price.Request
	Cost, Refusal string
	// Retries are a refused request's costs in the forms that only we try: without its prefix, or at AWS.
	Retries []string
	// Keys are the prices that were in force.
	Keys []string
	// Entry is the model that the request was made from. Reached says that its name matched that model.
	Entry   string
	Reached bool
}

// inOtherUnits reports whether the model is priced by hours, pages or the like. The package then charges 0, and we give no price.
func (r *reference) inOtherUnits() bool {
	return len(r.Keys) > 0 && !slices.ContainsFunc(r.Keys, func(key string) bool { return strings.HasSuffix(key, "_mtok") || key == "requests_kcount" })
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

	tally, reached := map[string]int{}, map[string]bool{}
	for decoder := json.NewDecoder(cases); decoder.More(); {
		var want reference
		require.NoError(t, decoder.Decode(&want))
		if want.Entry != "" {
			reached[want.Entry] = reached[want.Entry] || want.Reached
		}
		got, err := table.Quote(want.Request)
		switch {
		case want.Refusal != "" && err != nil:
			tally["refused by both"]++
		case want.inOtherUnits() && err != nil:
			tally["in other units"]++
		case !want.inOtherUnits() && err == nil && got.Cost.String() == want.Cost:
			if tally["equal"]++; got.Tiered {
				tally["equal, in a tier"]++
			}
		case err == nil && slices.Contains(want.Retries, got.Cost.String()):
			tally["equal in another form"]++
		default:
			t.Errorf("%+v: got %s, %v", want, got.Cost, err)
			tally["different"]++
			require.Less(t, tally["different"], 20)
		}
	}
	t.Logf("%d models; requests: %v", len(reached), tally)
	for entry, isReached := range reached {
		assert.True(t, isReached, "no name was tried that matches %s", entry)
	}
	assert.Positive(t, tally["equal, in a tier"])
}
