package dialect

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Table is the built-in dialects and a user's own, ready for use. It never changes, so goroutines may share it.
type Table struct {
	// rows has the built-in dialects, then the user's from index custom on.
	rows   []*row
	custom int
	// byAttribute has the rows that each attribute may match.
	byAttribute map[string]rowSet
	bySpanName  []*row
}

// row is a dialect in a table.
type row struct {
	*Dialect
	index int
	scope *regexp.Regexp
	// onlyHabits is set on a row whose match does not make a span GenAI.
	onlyHabits bool
	// markers are the attributes that match, and counts the keys of each class of tokens.
	markers, failedWhen, rejectedWhen []condition
	counts                            [classes][]string
	// units has the unit of each key under Keys.Units.
	units map[string]usage.Unit
	// ownKeys has every key of a user's dialect, any of which may go on into JSON.
	ownKeys []string
}

// condition is an attribute that a span has. If value is not empty, it is a pattern for its value.
type condition struct{ key, value string }

func conditions(patterns Patterns) (parsed []condition) {
	for _, pattern := range patterns {
		key, value, _ := strings.Cut(pattern, "=")
		parsed = append(parsed, condition{key, value})
	}
	return parsed
}

// rowSet has a bit for each row.
type rowSet [2]uint64

func (s *rowSet) add(index int)      { s[index/64] |= 1 << (index % 64) }
func (s *rowSet) addAll(more rowSet) { s[0], s[1] = s[0]|more[0], s[1]|more[1] }

// MaxCustom is how many dialects a user may declare.
const MaxCustom = 64

// NewTable checks a user's dialects. Each error names the key, its value and what is allowed.
func NewTable(custom []Dialect) (*Table, error) {
	if len(custom) > MaxCustom {
		return nil, fmt.Errorf("dialects has %d entries; at most %d are allowed", len(custom), MaxCustom)
	}
	var errs []error
	for i := range custom {
		errs = append(errs, validate(fmt.Sprintf("dialects::%d::", i), &custom[i], custom[:i]))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return newTable(spanDialects(), custom), nil
}

func newTable(builtin, custom []Dialect) *Table {
	habits := gather(func(e *emitter) []Dialect { return e.habits })
	t := &Table{custom: len(builtin) + len(habits), byAttribute: map[string]rowSet{}}
	for i, d := range slices.Concat(builtin, habits, custom) {
		k := &d.Keys
		r := &row{
			Dialect: &d, index: i, onlyHabits: i >= len(builtin) && i < t.custom,
			markers: conditions(d.Match.Attribute), failedWhen: conditions(d.FailedWhen), rejectedWhen: conditions(d.RejectedWhen),
			counts: [...][]string{k.InputTokens, k.OutputTokens, k.CacheReadTokens, k.CacheWriteTokens, k.ReasoningTokens, k.TotalTokens, k.UncachedTokens},
		}
		for _, key := range slices.Concat(r.counts[:]...) {
			if i < t.custom && strings.Contains(key, ".") {
				r.markers = append(r.markers, condition{key: key})
			}
		}
		for name, keys := range k.Units {
			for _, key := range keys {
				if r.units == nil {
					r.units = map[string]usage.Unit{}
				}
				r.units[key] = usage.Must(name)
			}
		}
		if i >= t.custom {
			for _, keys := range k.lists {
				r.ownKeys = append(r.ownKeys, keys...)
			}
			for _, c := range slices.Concat(r.failedWhen, r.rejectedWhen) {
				r.ownKeys = append(r.ownKeys, c.key)
			}
		}
		for _, marker := range r.markers {
			set := t.byAttribute[marker.key]
			set.add(i)
			t.byAttribute[marker.key] = set
		}
		if d.Match.Scope != "" {
			r.scope = regexp.MustCompile("^(?:" + d.Match.Scope + ")$")
		}
		if t.rows = append(t.rows, r); len(d.Match.SpanName) > 0 {
			t.bySpanName = append(t.bySpanName, r)
		}
	}
	return t
}

var conditionForm = regexp.MustCompile(`^[^=*]*[^=*!<> ](=\*?([^=* ][^*]*)?\*?)?$`)

func hasStar(text string) bool { return strings.Contains(text, "*") }

func validate(prefix string, d *Dialect, earlier []Dialect) error {
	var errs []error
	fail := func(format string, arguments ...any) { errs = append(errs, fmt.Errorf(prefix+format, arguments...)) }
	if d.Name == "" || slices.ContainsFunc(earlier, func(other Dialect) bool { return other.Name == d.Name }) {
		fail("name is %q; each dialect must have a name of its own", d.Name)
	}
	if len(d.Match.Attribute) == 0 && d.Match.Scope == "" && len(d.Match.SpanName) == 0 {
		fail("match is empty; it must have attribute, scope or span_name")
	}
	for _, pattern := range []string{d.Match.Scope, "^(?:" + d.Match.Scope + ")$"} {
		if _, err := regexp.Compile(pattern); err != nil {
			fail("match::scope is %q; it must be an RE2 pattern: %w", d.Match.Scope, err)
			break
		}
	}
	for key, patterns := range map[string]Patterns{"match::attribute": d.Match.Attribute, "failed_when": d.FailedWhen, "rejected_when": d.RejectedWhen} {
		for _, pattern := range patterns {
			if !conditionForm.MatchString(pattern) {
				fail("%s has %q; it must be KEY or KEY=VALUE, with no space beside the = and a * only at the value's start or end", key, pattern)
			}
		}
	}
	roles := map[string]string{}
	for key, values := range lists(d.Role) {
		for _, value := range values {
			if other, taken := roles[strings.ToLower(value)]; taken && other != key {
				fail("role::%s has %q, and so has role::%s; a value must have one role", key, value, other)
			}
			if roles[strings.ToLower(value)] = key; hasStar(strings.Trim(value, "*")) {
				fail("role::%s has %q; a * may be only at the start or the end", key, value)
			}
		}
	}
	if d.Role.From != "" && len(roles) == 0 {
		fail("role::from is %q, and no value is listed; add some under agent, model or tool", d.Role.From)
	}
	declared := len(roles) + len(d.FailedWhen) + len(d.RejectedWhen)
	for key, names := range d.Keys.lists {
		if declared += len(names); slices.Contains(names, "") {
			fail("keys::%s has an empty name; each must be the key of an attribute", key)
		}
		if i := slices.IndexFunc(names, hasStar); i >= 0 && key != "cost" && key != "not_usage" {
			fail("keys::%s has %q; each must be a whole key, with no *", key, names[i])
		}
	}
	for name := range d.Keys.Units {
		if unit, known := usage.Named(name); !known || unit == usage.Requests {
			fail("keys has %q; it must be a key that docs/reference/dialects.md lists, or a unit such as cache_write_1h_tokens", name)
		}
	}
	if declared == 0 && d.InputIncludesCache == nil && d.OutputIncludesReasoning == nil {
		fail("role and keys are both empty; a dialect must say how to read something")
	}
	return errors.Join(errs...)
}

func (k *Keys) lists(yield func(string, []string) bool) {
	for key, names := range lists(*k) {
		if !yield(key, names) {
			return
		}
	}
	for key, names := range k.Units {
		if !yield(key, names) {
			return
		}
	}
}

// lists yields each list in a part of a dialect, under its key in the settings.
func lists[T Roles | Keys](part T) func(yield func(string, []string) bool) {
	return func(yield func(string, []string) bool) {
		for field, value := range reflect.ValueOf(part).Fields() {
			if field.IsExported() && value.Kind() == reflect.Slice && !yield(field.Tag.Get("mapstructure"), value.Interface().([]string)) {
				return
			}
		}
	}
}

// matches reports whether any pattern fits the text, whatever its case.
func matches(p Patterns, text string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return fits(pattern, text) })
}

func fits(pattern, text string) bool {
	if len(pattern) > 1 && pattern[0] != '*' && (text == "" || pattern[0]|0x20 != text[0]|0x20 && pattern[0] < utf8.RuneSelf) {
		return false // Most do not fit, and every span is tried against dozens.
	}
	rest, anyStart := strings.CutPrefix(pattern, "*")
	rest, anyEnd := strings.CutSuffix(rest, "*")
	switch spare := len(text) - len(rest); {
	case spare < 0 || spare > 0 && !anyStart && !anyEnd:
		return false
	case anyStart && anyEnd:
		return strings.Contains(text, rest)
	case anyStart:
		return strings.EqualFold(text[spare:], rest)
	}
	return strings.EqualFold(text[:len(rest)], rest)
}
