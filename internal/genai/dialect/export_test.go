package dialect

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// Builtins returns the names of the built-in dialects.
func Builtins() (names []string) {
	for _, d := range spanDialects()[1:] {
		names = append(names, d.Name)
	}
	return names
}

// Without makes tables that lack a built-in dialect, for as long as the function runs.
func Without(name string, run func()) {
	all := emitters
	defer func() { emitters = all }()
	emitters = nil
	for _, e := range all {
		kept := *e
		kept.spans = slices.DeleteFunc(slices.Clone(e.spans), func(d Dialect) bool { return d.Name == name })
		emitters = append(emitters, &kept)
	}
	run()
}

// DialectsOf returns the names of the dialects that a span is in.
func (r *Reader) DialectsOf(span pack.Span) (names []string) {
	r.span.load(span.Span, span.Origin.Scope.Scope())
	for _, row := range r.span.rows {
		names = append(names, row.Name)
	}
	return names
}
