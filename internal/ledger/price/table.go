// Package price turns tokens into money, by price files in the format of pydantic/genai-prices.
package price

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	providers "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

const (
	maxCachedMatches = 4096
	maxNameBytes     = 1024
)

var (
	errLongName = fmt.Errorf("the provider or the model has a name of more than %d bytes", maxNameBytes)
	errNoTime   = errors.New("the price depends on the time, and the request has none")
)

// Table holds the prices of one or more files. It is safe for concurrent use.
type Table struct {
	files    files
	warnings []string

	mu      sync.RWMutex
	matches map[names]match
}

type names struct{ provider, model string }

// match holds each file's entry for a model, the latest file's first, or why there is none.
type match struct {
	models []*model
	err    error
}

// Request is one call to a model.
type Request struct {
	Provider, Model string
	Time            time.Time
	// Tokens are inclusive: input holds the cache, and output the reasoning.
	Tokens usage.Tokens
}

// Quote is the price of one request.
type Quote struct {
	Cost Amount
	// Tiered says that a tier above the base applied. The cost is then wrong for a sum of several requests.
	Tiered bool
	// Lacks is the key of the input or the output, if only the other has a price. The format makes those tokens free.
	Lacks string
}

// Load reads price files. Where several price a model, the later one wins.
func Load(paths ...string) (*Table, error) {
	t := &Table{matches: map[names]match{}}
	for _, path := range paths {
		f, warnings, err := readFile(path)
		if err != nil {
			return nil, err
		}
		for _, p := range f {
			if usual := providers.ID(p.id); t.files.byID(p.id) == nil && t.files.byID(usual) != nil && (files{f}).byID(usual) == nil {
				warnings = append(warnings, fmt.Sprintf("provider %q prices only requests that spell it so; %q would price every spelling", p.id, usual))
			}
		}
		t.files = slices.Insert(t.files, 0, f)
		for _, warning := range warnings {
			t.warnings = append(t.warnings, path+": "+warning)
		}
	}
	return t, nil
}

// Warnings returns what was ignored in the files, or may not do what was meant.
func (t *Table) Warnings() []string { return slices.Clone(t.warnings) }

// Quote prices a request. The error says why it has no price.
func (t *Table) Quote(r Request) (Quote, error) {
	m := t.match(r.Provider, r.Model)
	if m.err != nil {
		return Quote{}, m.err
	}
	// A rate that is not yet in force leaves the request to the earlier files.
	for _, candidate := range m.models {
		if r.Time.Unix() <= 0 && candidate.dependsOnTime() {
			return Quote{}, errNoTime
		}
		if prices := candidate.pricesAt(r.Time); prices != nil {
			return prices.quote(r.Tokens)
		}
	}
	return m.models[len(m.models)-1].periods[0].prices.quote(r.Tokens)
}

func (t *Table) match(provider, model string) match {
	t.mu.RLock()
	m, cached := t.matches[names{provider, model}]
	t.mu.RUnlock()
	if cached {
		return m
	}
	if len(provider) > maxNameBytes || len(model) > maxNameBytes {
		return match{err: errLongName}
	}
	m.models, m.err = t.files.find(provider, model)

	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.matches) >= maxCachedMatches {
		clear(t.matches)
	}
	// The names may be slices of a large record.
	t.matches[names{strings.Clone(provider), strings.Clone(model)}] = m
	return m
}
