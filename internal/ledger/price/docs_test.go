package price

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

func TestTheDocumentedRate(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/prices.md")
	require.NoError(t, err)
	rates := string(regexp.MustCompile("(?s)```json(.*?)```").FindSubmatch(page)[1])
	for _, table := range []*Table{load(t, rates), load(t, listPrices, rates)} {
		assert.Empty(t, table.Warnings())
		r := ask("anthropic.messages", "claude-sonnet-4-5-20250929", noon, usage.Tokens{3e6, 1e6, 1e6, 1e6})
		assert.Equal(t, "17.64", answer(table, r))
	}
}
