// Package focus gives bills to the FinOps Foundation's own validator.
package focus

import (
	"cmp"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
)

// It finds its list of currencies only from the directory that holds its package.
const validate = `cd "$(python -c 'import focus_validator; print(focus_validator.__path__[0] + "/..")')" &&
	focus-validator --data-file "$0" --validate-version 1.2 --block-download`

func TestTheValidatorAcceptsAClosedMonthAndItsCorrection(t *testing.T) {
	cached := agenttest.Attributes{"gen_ai.usage.cache_read.input_tokens": 40}
	books := ledgertest.NewBooks(t, "").Send(ledgertest.Run(1, ledgertest.Day(3, 5), `a, "b"`, cached), ledgertest.Run(2, ledgertest.Day(4, 2), "c", nil))
	books.Price(ledgertest.Prices(2, 10, "model-1")).CloseMonth(3).Send(ledgertest.Run(3, ledgertest.Day(3, 6), "c", nil)).SettleAll()
	bill := harness.Command(t, "", nil, harness.CLI, "bill", "--format", "focus", "--from", "2025-03", "--to", "2025-05", books.Datasource)
	require.Contains(t, bill, "Correction")

	out := harness.Command(t, "", nil, cmp.Or(os.Getenv("UV"), "uv"), "run", "-q", "--no-project", "--no-python-downloads", "--python", "3.12",
		"--with-requirements", "requirements.txt", "sh", "-c", validate, harness.WriteFile(t, t.TempDir(), "bill.csv", bill))
	require.Regexp(t, `Pass: [1-9]\d\d`, out)
	t.Log(regexp.MustCompile(`Total: .*`).FindString(out))
	for _, failed := range regexp.MustCompile(`(\S+): FAIL.*`).FindAllStringSubmatch(out, -1) {
		// These two are alternatives, so one of them fails for any file.
		assert.Contains(t, []string{"InvoiceId-C-004-C", "InvoiceId-C-005-C"}, failed[1], failed[0])
	}
}
