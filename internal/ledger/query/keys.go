package query

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// The keys that need no dimension.
const (
	Service    = record.ServiceName
	Provider   = "provider"
	Model      = "model"
	Agent      = "agent"
	Trace      = "trace"
	Day        = "day"
	Month      = "month"
	UsageMonth = "usage_month"
	Doubt      = "doubt"
	// AllDimensions has them as one JSON object.
	AllDimensions = "dimensions"

	// Only requests have these.
	Request = "request"
	Unit    = "unit"
	Tier    = "tier"
	Priced  = "priced"
)

// BuiltInKeys lists them.
var BuiltInKeys = []string{Service, Provider, Model, Agent, Trace, Request, Day, Month, UsageMonth, Unit, Tier, Priced, Doubt, AllDimensions}

// dimensionPrefix goes before the name of a dimension that a built-in key has too.
const dimensionPrefix = "dimension:"

// DimensionOf returns the name of the dimension that a key stands for, if it does.
func DimensionOf(key string) (name string, isDimension bool) {
	return strings.TrimPrefix(key, dimensionPrefix), !slices.Contains(BuiltInKeys, key)
}

// IsOfOwner reports whether a key says whose a span is, so that every request, call and finding on it has the same value.
func IsOfOwner(key string) bool {
	_, isDimension := DimensionOf(key)
	return isDimension || key == Service || key == Agent
}

// KeyOf is the reverse of DimensionOf.
func KeyOf(dimension string) string {
	if slices.Contains(BuiltInKeys, dimension) || strings.HasPrefix(dimension, dimensionPrefix) {
		return dimensionPrefix + dimension
	}
	return dimension
}

func checkKey(key string) error {
	if name, _ := DimensionOf(key); name == "" || attr.MayHoldContent(name) || strings.HasPrefix(name, attr.Prefix) {
		return fmt.Errorf("has the key %q, which is empty, is the processor's own, or may hold prompts, arguments or results", key)
	}
	return nil
}

// subject is a request, a call, a finding or a span, as far as keys can tell.
type subject struct {
	time   pcommon.Timestamp
	group  *sqlstore.Group
	trace  pcommon.TraceID
	doubts doubt.Set
	// entry is set for requests.
	entry *settle.Entry
}

func subjectOf(e *settle.Entry) subject {
	s := subject{time: e.Time, group: e.Group, doubts: e.Class.AllDoubts(), entry: e}
	if e.Request != nil {
		s.trace = e.Request.TraceID()
	}
	return s
}

// value returns nothing where the key has no value. A unit is known only once requests are priced line by line.
func (s *subject) value(key string) string {
	switch key {
	case Service:
		return s.group.Service
	case Provider:
		return s.group.Provider
	case Model:
		return s.group.Model
	case Agent:
		return s.group.Agent
	case AllDimensions:
		return string(s.group.Dimensions)
	case Trace:
		return s.trace.String()
	case Doubt:
		return s.doubts.String()
	case Day:
		return s.time.AsTime().Format(time.DateOnly)
	case Month, UsageMonth:
		if key == UsageMonth && s.entry != nil && s.entry.Class.UsageMonth != "" {
			return s.entry.Class.UsageMonth
		}
		return s.time.AsTime().Format(settle.MonthLayout)
	case Request, Unit, Tier, Priced:
		return s.requestValue(key)
	}
	return s.group.Dimensions.Get(strings.TrimPrefix(key, dimensionPrefix))
}

func (s *subject) requestValue(key string) string {
	switch e := s.entry; {
	case e == nil || e.Class.OnlyDoubt:
	case key == Request && e.Request != nil:
		return fmt.Sprintf("%016x", e.Request.ID)
	case key == Tier:
		return e.Class.Terms.Service()
	case key == Priced:
		return strconv.FormatBool(e.Class.Tariff.IsPriced())
	}
	return ""
}

// meets reports whether every condition holds. The start of a trace's id is enough.
func (s *subject) meets(conditions []facts.Attribute) bool {
	for _, c := range conditions {
		value := s.value(c.Key)
		switch {
		case value == c.Value:
		case c.Key == Unit && s.entry != nil:
		case c.Key == Trace && c.Value != "" && strings.HasPrefix(value, c.Value):
		default:
			return false
		}
	}
	return true
}

// Selection returns what the ledger is asked for.
func (q *Query) Selection() sqlstore.Selection {
	sel, _ := q.selection()
	return sel
}

// selection also reports whether it says all that the conditions do.
func (q *Query) selection() (sel sqlstore.Selection, exact bool) {
	sel, exact = sqlstore.Selection{From: q.From, To: q.To}, true
	var dimensions []facts.Attribute
	fields := map[string]*string{
		Service: &sel.Group.Service, Provider: &sel.Group.Provider, Model: &sel.Group.Model, Agent: &sel.Group.Agent,
		Trace: &sel.Trace, Doubt: &sel.Doubt, Tier: &sel.Tier,
	}
	conditions := q.conditions()
	for i, c := range conditions {
		name, isDimension := DimensionOf(c.Key)
		isContradicted := slices.ContainsFunc(conditions[:i], func(other facts.Attribute) bool { return other.Key == c.Key && other != c })
		switch {
		case c.Value == "" && isDimension && !isContradicted:
			sel.Without = append(sel.Without, name)
		case c.Value == "" || isContradicted || strings.ContainsRune(c.Value, 0) || !utf8.ValidString(c.Value):
			exact = false
		case isDimension:
			dimensions = append(dimensions, facts.Attribute{Key: name, Value: c.Value})
		case fields[c.Key] != nil:
			*fields[c.Key] = c.Value
		case c.Key == Priced && c.Value == "false":
			sel.OnlyUnpriced = true
		default:
			exact = false
		}
	}
	if len(dimensions) > 0 {
		sel.Group.Dimensions = record.DimensionsOf(dimensions)
	}
	return sel, exact
}

func originSubject(o *reduce.Origin) subject {
	group := sqlstore.Group(o.Group)
	group.Provider = provider.ID(group.Provider)
	return subject{time: o.Time, group: &group, trace: o.TraceID}
}

// Selects reports whether a span is in the query's period, and meets its conditions.
func (q *Query) Selects(span *reduce.Origin) bool {
	s, period := originSubject(span), sqlstore.Selection{From: q.From, To: q.To}
	return period.Includes(span.Time) && s.meets(q.conditions())
}

// MaySee reports whether a span is in the query's scope.
func (q *Query) MaySee(span *reduce.Origin) bool {
	s := originSubject(span)
	return s.meets(q.Scope)
}

// ValuesOf returns what a span has for each key of By.
func (q *Query) ValuesOf(span *reduce.Origin) []string {
	s := originSubject(span)
	return s.values(q.By)
}

func (s *subject) values(keys []string) []string {
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = s.value(key)
	}
	return values
}

// unknownKeys returns those of the keys that none of the subjects in the query's scope has a value for, if there is any subject.
func (q *Query) unknownKeys(keys []string, subjects iter.Seq[subject]) []string {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, isDimension := DimensionOf(key)
		return !isDimension
	})
	if len(keys) == 0 {
		return nil
	}
	found := false
	for s := range subjects {
		if !s.meets(q.Scope) {
			continue
		}
		found = true
		if keys = slices.DeleteFunc(keys, func(key string) bool { return s.value(key) != "" }); len(keys) == 0 {
			break
		}
	}
	if !found {
		return nil
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func unknownKeyWarnings(noun string, keys []string) (warnings []string) {
	for _, key := range keys {
		warnings = append(warnings, fmt.Sprintf(
			"no %s has a value for %q; a ledger has only the connector's dimensions, and the keys under the processor's inherit", noun, key))
	}
	return warnings
}

// unconditional returns the query with only its period and its scope.
func (q *Query) unconditional() *Query { return &Query{From: q.From, To: q.To, Scope: q.Scope} }
