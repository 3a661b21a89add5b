package price

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

const (
	maxFileMiB  = 32
	maxWarnings = 20
)

// The keys of the format. Those that parser does not read have no bearing on a cost.
var (
	providerKeys = []string{
		"id", "models", "provider_match", "model_match", "fallback_model_providers", "multiplier",
		"name", "description", "api_pattern", "pricing_urls", "price_comments", "extractors",
	}
	modelKeys = []string{
		"id", "match", "prices", "multiplier",
		"name", "description", "context_window", "price_comments", "deprecated", "price_variants",
	}
)

// File is a price file's name and text.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// ReadFiles reads price files, as editors and shells save them.
func ReadFiles(paths ...string) ([]File, error) {
	read := make([]File, len(paths))
	for i, path := range paths {
		source, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxFileMiB<<20+1))
		source.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		read[i] = File{filepath.Base(path), string(text)}
	}
	return read, nil
}

func parse(text []byte) ([]*seller, []string, error) {
	switch {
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

func (ps *parser) file(v value) ([]*seller, error) {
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

func (ps *parser) provider(fields object) (p *seller, err error) {
	ps.warnOfUnknown(fields, providerKeys...)
	p = &seller{}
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
	if p.multiplier, err = optional(fields, "multiplier", parseMultiplier); err != nil {
		return nil, err
	}
	if p.api, err = optional(fields, "api_pattern", parseAPIPattern); err != nil {
		return nil, err
	}
	switch {
	case fields["models"] != nil:
		p.models, err = named(fields["models"], "model", ps.model)
	case len(p.fallbacks) == 0 && p.multiplier == nil:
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
	m.id, _ = optional(fields, "id", asString) // It only names the entry.
	if m.multiplier, err = optional(fields, "multiplier", parseMultiplier); err != nil {
		return nil, err
	}
	if m.variants, err = optional(fields, "price_variants", listOf(ps.variant)); err != nil {
		return nil, err
	}
	if fields["prices"] != nil || m.multiplier == nil && len(m.variants) == 0 {
		m.periods, err = required(fields, "prices", ps.periods)
	}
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
	ps.warnOfUnknown(fields, "constraint", "prices", "multiplier", "when")
	if p.when, err = optional(fields, "constraint", parseConstraint); err != nil {
		return p, err
	}
	if p.multiplier, err = optional(fields, "multiplier", parseMultiplier); err != nil {
		return p, err
	}
	if fields["prices"] != nil || p.multiplier == nil {
		p.prices, err = required(fields, "prices", ps.prices)
	}
	return p, err
}

func (ps *parser) variant(v value) (vt variant, err error) {
	if vt.period, err = ps.period(v); err != nil {
		return vt, err
	}
	fields, _ := asObject(v) // It was read just now.
	when, err := required(fields, "when", asObject)
	vt.when = map[string]string{}
	for _, key := range when.keys() {
		if vt.when[key], err = required(when, key, asString); err != nil {
			return vt, fmt.Errorf("when: %w", err)
		}
	}
	return vt, err
}

// parseAPIPattern returns a test for the start of a URL.
func parseAPIPattern(v value) (clause, error) {
	pattern, err := asString(v)
	if err != nil {
		return nil, err
	}
	return compileRegex("^(?:" + pattern + ")")
}

func parseMatch(v value) (clause, error) { return parseClause(v, 1) }

func parseID(v value) (string, error) {
	id, err := asString(v)
	if id = provider.Normalize(id); err == nil && id == "" {
		err = want("a name", v)
	}
	return id, err
}
