// Package budget holds monthly limits in dollars against what has been spent.
package budget

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
)

// Budget is a saved query with a limit.
type Budget struct {
	Name  string
	Where []facts.Attribute
	Limit price.Amount
}

// maxBudgets bounds the queries of one scrape.
const maxBudgets = 1000

// Read reads a YAML list of budgets.
func Read(path string) ([]Budget, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var entries []struct {
		Name  string            `yaml:"name"`
		Where map[string]string `yaml:"where"`
		Limit string            `yaml:"monthly_usd"`
	}
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if err := decoder.Decode(&entries); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s must be a list like [{name: payments, where: {team: payments}, monthly_usd: 500}]: %w", path, errors.New(withoutTypes.ReplaceAllString(err.Error(), "")))
	}
	if len(entries) > maxBudgets {
		return nil, fmt.Errorf("%s has %d budgets; at most %d are allowed", path, len(entries), maxBudgets)
	}
	var budgets []Budget
	for i, entry := range entries {
		b, err := parse(entry.Name, entry.Where, entry.Limit, budgets)
		if err != nil {
			return nil, fmt.Errorf("%s: budget %d: %w", path, i+1, err)
		}
		budgets = append(budgets, b)
	}
	return budgets, nil
}

// withoutTypes matches the Go types in the decoder's errors, which mean nothing to a user.
var withoutTypes = regexp.MustCompile(` (in type|into) (\[\])?struct \{.*\}`)

func parse(name string, where map[string]string, limit string, earlier []Budget) (b Budget, err error) {
	if b.Name = name; name == "" || slices.ContainsFunc(earlier, func(other Budget) bool { return other.Name == name }) {
		return b, fmt.Errorf("name is %q; each budget must have a name of its own", name)
	}
	if b.Limit, err = price.ParseAmount(limit); err != nil || b.Limit.Sign() <= 0 {
		return b, fmt.Errorf("monthly_usd is %q; it must be a number above 0, such as 500", limit)
	}
	for _, key := range slices.Sorted(maps.Keys(where)) {
		condition, err := query.NewCondition(key, where[key])
		if err != nil {
			return b, fmt.Errorf("where %w", err)
		}
		if !query.IsOfOwner(key) && !slices.Contains([]string{query.Provider, query.Model, query.Tier}, key) {
			return b, fmt.Errorf("where has the key %q; it must be a dimension, service.name, agent, provider, model or tier", key)
		}
		b.Where = append(b.Where, condition)
	}
	return b, nil
}

// isWithin reports whether all that the budget counts is in a scope.
func (b *Budget) isWithin(scope []facts.Attribute) bool {
	return !slices.ContainsFunc(scope, func(limit facts.Attribute) bool { return !slices.Contains(b.Where, limit) })
}
