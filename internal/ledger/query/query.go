// Package query is the only code that filters, groups and adds up requests, calls and findings.
package query

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

// Query is one question. Each part that is empty lets everything through.
type Query struct {
	// From is included, and To is not.
	From, To pcommon.Timestamp
	// Where must all hold.
	Where []facts.Attribute
	// Scope is all that the asker may see. It narrows as Where does, and also what the answer says of the rest.
	Scope []facts.Attribute

	// Among, if not nil, has the only traces whose requests count.
	Among map[pcommon.TraceID]bool

	// MayGrow, if set, is asked now and then whether a bill with so many sums may have more. If not, the bill is Unfinished.
	MayGrow func(sums int) bool

	// By and Top shape a bill.
	By  []string
	Top int

	// The rest narrow calls. Trace is the start of the id of a trace that asked for them, or answered them.
	Trace                               string
	Tools, Outcomes, Deciders, Findings []string
}

// Outcomes, Deciders and CallFindings list what a call can have.
var (
	Outcomes     = []string{"executed", "rejected", "cancelled", "expired", "unresolved", "unknown"}
	Deciders     = []string{"user", "policy", "hook"}
	CallFindings = []string{rules.RanAfterDenial.Name, rules.ArgumentsChanged.Name}
)

// maxKeys bounds the keys of By, and the conditions of Where.
const maxKeys = 32

// Parse reads a query from flags or from a URL's parameters, which have the same names.
// An error starts with the name of the one at fault.
func Parse(values url.Values, now time.Time) (*Query, error) {
	q := &Query{By: values["by"], Tools: values["tool"]}
	for _, name := range [...]string{"from", "to", "top", "trace"} {
		if len(values[name]) > 1 {
			return nil, fmt.Errorf("%s is given %d times; it takes one value", name, len(values[name]))
		}
	}
	return q, cmp.Or(
		q.parsePeriod(values.Get("from"), values.Get("to"), now),
		q.parseWhere(values["where"]),
		q.checkBy(),
		q.parseTop(values.Get("top")),
		q.parseTrace(values.Get("trace")),
		parseWords(&q.Outcomes, "outcome", values, Outcomes),
		parseWords(&q.Deciders, "decided-by", values, Deciders),
		parseWords(&q.Findings, "finding", values, CallFindings),
	)
}

func (q *Query) parseWhere(conditions []string) error {
	if len(conditions) > maxKeys {
		return fmt.Errorf("where has %d conditions; at most %d are allowed", len(conditions), maxKeys)
	}
	for _, text := range conditions {
		condition, err := ParseCondition(text)
		if err != nil {
			return fmt.Errorf("where %w", err)
		}
		q.Where = append(q.Where, condition)
	}
	return nil
}

// ParseCondition reads KEY=VALUE. An empty value selects what has none.
func ParseCondition(text string) (facts.Attribute, error) {
	key, value, found := strings.Cut(text, "=")
	if !found {
		return facts.Attribute{}, fmt.Errorf("is %q; it must be KEY=VALUE", text)
	}
	return NewCondition(key, value)
}

// NewCondition writes the value as answers do.
func NewCondition(key, value string) (facts.Attribute, error) {
	switch key {
	case Provider:
		value = provider.ID(value)
	case Trace:
		value = TraceID(value)
	}
	return facts.Attribute{Key: key, Value: value}, checkKey(key)
}

func (q *Query) checkBy() error {
	if len(q.By) > maxKeys {
		return fmt.Errorf("by has %d keys; at most %d are allowed", len(q.By), maxKeys)
	}
	for i, key := range q.By {
		if slices.Contains(q.By[:i], key) {
			return fmt.Errorf("by has %q twice", key)
		}
		if err := checkKey(key); err != nil {
			return fmt.Errorf("by %w", err)
		}
	}
	return nil
}

func (q *Query) parseTop(text string) (err error) {
	if text == "" || text == "0" {
		return nil
	}
	if q.Top, err = strconv.Atoi(text); err != nil || q.Top < 1 || q.Top > math.MaxInt32 || len(q.By) == 0 {
		return fmt.Errorf("top is %s; it must be 1 or more, and needs a key to group by, such as trace", strconv.Quote(text))
	}
	return nil
}

func (q *Query) parseTrace(text string) error {
	if q.Trace = TraceID(text); !IsTraceID(q.Trace) && text != "" {
		return fmt.Errorf("trace is %q; it must be a trace id in hexadecimal, or its start", text)
	}
	return nil
}

// TraceID takes off what an id is often pasted with: quotes, dashes, 0x, or the rest of a traceparent header.
func TraceID(text string) string {
	text = strings.ToLower(strings.Trim(text, " \t\"'`“”‘’"))
	if parts := strings.Split(text, "-"); len(parts) == 4 && len(parts[0]) == 2 && len(parts[1]) == 32 {
		return parts[1]
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "0x"), "-", "")
}

// IsTraceID reports whether the text is a trace's id, or its start.
func IsTraceID(text string) bool {
	return text != "" && len(text) <= 32 && strings.Trim(text, "0123456789abcdef") == ""
}

// parseWords takes repeated values, and lists that commas separate.
func parseWords(into *[]string, name string, values url.Values, allowed []string) error {
	for word := range strings.FieldsFuncSeq(strings.Join(values[name], ","), func(r rune) bool { return r == ',' }) {
		if !slices.Contains(allowed, word) {
			return fmt.Errorf("%s is %q; it must be one of %q", name, word, allowed)
		}
		*into = append(*into, word)
	}
	return nil
}

// Narrowed returns the query with one more condition.
func (q *Query) Narrowed(key, value string) *Query {
	narrowed := *q
	narrowed.Where = append(slices.Clip(q.Where), facts.Attribute{Key: key, Value: value})
	return &narrowed
}

// Grouped returns the query with other keys, and all its rows.
func (q *Query) Grouped(keys ...string) *Query {
	grouped := *q
	grouped.By, grouped.Top = keys, 0
	return &grouped
}

// conditions returns all that must hold.
func (q *Query) conditions() []facts.Attribute { return slices.Concat(q.Scope, q.Where) }

// keys returns all that the query names.
func (q *Query) keys() []string {
	keys := slices.Clone(q.By)
	for _, condition := range q.conditions() {
		keys = append(keys, condition.Key)
	}
	return keys
}

// Dimensions returns the attributes that must be read from trace files to answer it.
func (q *Query) Dimensions() (names []string) {
	for _, key := range q.keys() {
		if name, is := DimensionOf(key); is {
			names = append(names, name)
		}
	}
	return names
}

// IsNarrowed reports whether a period or a condition leaves anything out.
func (q *Query) IsNarrowed() bool { return q.From != 0 || q.To != 0 || len(q.Where)+len(q.Scope) > 0 }
