package price

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileMiB  = 32
	maxWarnings = 20
)

// The keys of the format. Those that parser does not read have no bearing on a standard request's cost.
var (
	providerKeys = []string{
		"id", "models", "provider_match", "model_match", "fallback_model_providers",
		"name", "description", "api_pattern", "pricing_urls", "price_comments", "extractors",
	}
	modelKeys = []string{
		"id", "match", "prices",
		"name", "description", "context_window", "price_comments", "deprecated", "price_variants",
	}
)

func readFile(path string) (file, []string, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	f, warnings, err := parse(source)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, warnings, nil
}

func parse(source io.Reader) (file, []string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxFileMiB<<20+1))
	switch {
	case err != nil:
		return nil, nil, err
	case len(text) > maxFileMiB<<20:
		return nil, nil, fmt.Errorf("a price file may have at most %d MiB", maxFileMiB)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, nil, errors.New("the file is empty")
	}
	var whole value
	if err := json.Unmarshal(text, &whole); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line := 1 + bytes.Count(text[:min(syntax.ByteOffset, int64(len(text)))], []byte("\n"))
			return nil, nil, fmt.Errorf("line %d: not valid JSON: %w", line, syntax.Err)
		}
		return nil, nil, err
	}
	var ps parser
	f, err := ps.file(whole)
	return f, ps.warnings, err
}

type parser struct{ warnings []string }

func (ps *parser) warn(format, name string) {
	if warning := fmt.Sprintf(format, name); len(ps.warnings) < maxWarnings && !slices.Contains(ps.warnings, warning) {
		ps.warnings = append(ps.warnings, warning)
	}
}

func (ps *parser) warnOfUnknown(fields object, known ...string) {
	for _, key := range fields.keys() {
		if !slices.Contains(known, key) {
			ps.warn("the unknown key %q is ignored", key)
		}
	}
}

func (ps *parser) file(v value) (file, error) {
	// Version 3 of the format puts the list beside its units.
	if fields, err := asObject(v); err == nil && fields["providers"] != nil {
		ps.warnOfUnknown(fields, "providers", "units")
		v = fields["providers"]
	}
	if v.Kind() != '[' {
		return nil, want("a list of providers", v)
	}
	providers, err := named(v, "provider", ps.provider)
	if err != nil {
		return nil, err
	}
	if len(providers) == 0 {
		return nil, errors.New("the list of providers is empty")
	}
	seen := map[string]bool{}
	for _, p := range providers {
		if seen[p.id] {
			return nil, fmt.Errorf("provider %q is listed twice", p.id)
		}
		seen[p.id] = true
	}
	return providers, nil
}

// named reads a list of objects, and names the one at fault by its id.
func named[T any](v value, kind string, parse func(object) (T, error)) ([]T, error) {
	items, err := asList(v)
	if err != nil {
		return nil, fmt.Errorf("%ss: %w", kind, err)
	}
	list := make([]T, len(items))
	for i, item := range items {
		fields, err := asObject(item)
		if err == nil {
			list[i], err = parse(fields)
		}
		if err == nil {
			continue
		}
		if id, _ := optional(fields, "id", asString); id != "" {
			return nil, fmt.Errorf("%s %q: %w", kind, id, err)
		}
		return nil, fmt.Errorf("%s %d: %w", kind, i+1, err)
	}
	return list, nil
}

func (ps *parser) provider(fields object) (p *provider, err error) {
	ps.warnOfUnknown(fields, providerKeys...)
	p = &provider{}
	if p.id, err = required(fields, "id", parseID); err != nil {
		return nil, err
	}
	if p.providerMatch, err = optional(fields, "provider_match", parseMatch); err != nil {
		return nil, err
	}
	if p.modelMatch, err = optional(fields, "model_match", parseMatch); err != nil {
		return nil, err
	}
	if p.fallbacks, err = optional(fields, "fallback_model_providers", listOf(parseID)); err != nil {
		return nil, err
	}
	switch {
	case fields["models"] != nil:
		p.models, err = named(fields["models"], "model", ps.model)
	case len(p.fallbacks) == 0:
		err = errors.New("models is missing")
	}
	return p, err
}

func (ps *parser) model(fields object) (m *model, err error) {
	ps.warnOfUnknown(fields, modelKeys...)
	m = &model{}
	if m.match, err = required(fields, "match", parseMatch); err != nil {
		return nil, err
	}
	m.periods, err = required(fields, "prices", ps.periods)
	return m, err
}

func (ps *parser) periods(v value) ([]period, error) {
	if v.Kind() != '[' {
		always, err := ps.prices(v)
		return []period{{prices: always}}, err
	}
	periods, err := listOf(ps.period)(v)
	if err == nil && len(periods) == 0 {
		err = errors.New("the list is empty; a free model has {}")
	}
	return periods, err
}

func (ps *parser) period(v value) (p period, err error) {
	fields, err := asObject(v)
	if err != nil {
		return p, err
	}
	ps.warnOfUnknown(fields, "constraint", "prices")
	if p.holds, err = optional(fields, "constraint", parseConstraint); err != nil {
		return p, err
	}
	p.prices, err = required(fields, "prices", ps.prices)
	return p, err
}

func parseMatch(v value) (clause, error) { return parseClause(v, 1) }

func parseID(v value) (string, error) {
	id, err := asString(v)
	if id = normalize(id); err == nil && id == "" {
		err = want("a name", v)
	}
	return id, err
}
