package dialect

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// Builtins returns the names of the built-in dialects.
func Builtins() (names []string) {
	for i := range builtins {
		names = append(names, builtins[i].Name)
	}
	return names
}

// Without makes tables that lack a built-in dialect, for as long as the function runs.
func Without(name string, run func()) {
	all := builtins
	defer func() { builtins = all }()
	builtins = slices.DeleteFunc(slices.Clone(all), func(d Dialect) bool { return d.Name == name })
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
