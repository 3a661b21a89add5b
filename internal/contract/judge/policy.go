package judge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottlspan"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/ottlfuncs"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// maxOverrides bounds the conditions that each span is tried against.
const maxOverrides = 255

// Policy is Settings made ready for use. It never changes, so goroutines may share it.
type Policy struct {
	contract rules.Contract
	dialects *dialect.Table
	options  model.Options
	// actions has the processor's own actions, then each override's.
	actions    []map[*rules.Rule]Action
	conditions []ottl.ConditionSequence[*ottlspan.TransformContext]
	// overrides has the digest of each override's conditions, by which a history names it whatever its place.
	overrides []uint32
	// ignoredTools has the processor's own patterns, then each override's.
	ignoredTools   []toolPatterns
	inherit        []string
	trustsUpstream bool
	// digest is equal for settings that judge alike.
	digest uint32
}

// Overrides returns the digest of each override, in order.
func (p *Policy) Overrides() []uint32 { return p.overrides }

// Compile checks the settings. Each error names the key, its value and what is allowed.
func Compile(s Settings) (*Policy, error) {
	p := &Policy{contract: s.Contract, options: model.Options{Tolerance: s.EndTimeTolerance}}
	// A sidecar and the gateway that trusts it judge alike.
	p.trustsUpstream, s.TrustUpstream = s.TrustUpstream, false
	p.digest = digestOf(s)
	var err error
	p.dialects, err = dialect.NewTable(s.Dialects)
	errs := []error{
		err,
		oneOf("closure", s.Closure, rules.Optimistic, rules.Containment),
		oneOf("tool_anchor", s.ToolAnchor, rules.Executor, rules.Definition),
		oneOf("tool_retries", s.ToolRetries, rules.LogicalCall, rules.UniqueIDs),
		oneOf("usage_rollup", s.UsageRollup, rules.Move, rules.Reconcile),
		p.checkActions("", s.Action, s.Rules),
		p.compileIgnoreTools("", s.IgnoreTools),
		p.compileInherit(s.Inherit),
	}
	if len(s.Overrides) > maxOverrides {
		return nil, fmt.Errorf("overrides has %d entries; at most %d are allowed", len(s.Overrides), maxOverrides)
	}
	p.addActions(s.Action, s.Rules, nil)
	for i, o := range s.Overrides {
		key, action := fmt.Sprintf("overrides::%d::", i), cmp.Or(o.Action, s.Action)
		errs = append(errs, p.checkActions(key, cmp.Or(o.Action, Annotate), o.Rules), p.compileConditions(key, o.Conditions), p.compileIgnoreTools(key, o.IgnoreTools))
		p.addActions(action, s.Rules, o.Rules)
		p.overrides = append(p.overrides, digestOf(o.Conditions))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return p, nil
}

// digestOf is never 0.
func digestOf[T Settings | []string](settings T) uint32 {
	encoded, _ := json.Marshal(settings) // Nothing in them can fail.
	return max(1, facts.Digest(string(encoded)))
}

func oneOf[T ~string](key string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; it must be one of %q", key, value, allowed)
}

func (p *Policy) checkActions(prefix string, action Action, entries map[string]RuleSettings) error {
	errs := []error{oneOf(prefix+"action", action, Annotate, Repair, Drop)}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		key, rule := prefix+"rules::"+name+"::action", rules.Named(name)
		switch action := entries[name].Action; {
		case rule == nil:
			errs = append(errs, fmt.Errorf("%srules has the unknown rule %q; it must be one of %q", prefix, name, rules.Names()))
		case action == Repair && !rule.Repairs(p.contract):
			why := "the rule has no repair"
			if rule.Repair != "" {
				why += " under usage_rollup: " + string(p.contract.UsageRollup)
			}
			errs = append(errs, fmt.Errorf("%w, because %s", oneOf(key, action, Ignore, Annotate, Drop), why))
		default:
			errs = append(errs, oneOf(key, action, Ignore, Annotate, Repair, Drop))
		}
	}
	return errors.Join(errs...)
}

func (p *Policy) addActions(action Action, entries, overriding map[string]RuleSettings) {
	actions := make(map[*rules.Rule]Action, len(rules.All))
	for _, rule := range rules.All {
		fallback := action
		if action == Drop && (rule.Level != rules.Error || rule.Evidence) || action == Repair && !rule.Repairs(p.contract) {
			fallback = Annotate
		}
		actions[rule] = cmp.Or(overriding[rule.Name].Action, entries[rule.Name].Action, fallback)
	}
	p.actions = append(p.actions, actions)
}

func (p *Policy) compileConditions(prefix string, conditions []string) error {
	if len(conditions) == 0 {
		return fmt.Errorf("%sconditions is empty; it must list at least one OTTL condition", prefix)
	}
	// OTTL's errors and debug lines quote the span, prompts included, so it gets no logger.
	quiet := component.TelemetrySettings{Logger: zap.NewNop()}
	parser, err := ottlspan.NewParser(ottlfuncs.StandardConverters[*ottlspan.TransformContext](), quiet, ottlspan.EnablePathContextNames())
	if err != nil {
		return err
	}
	parsed, err := parser.ParseConditions(conditions)
	if err != nil {
		return fmt.Errorf("%sconditions must be OTTL conditions on span, scope or resource: %w", prefix, err)
	}
	p.conditions = append(p.conditions, ottlspan.NewConditionSequence(parsed, quiet, ottlspan.WithConditionSequenceErrorMode(ottl.SilentError)))
	return nil
}

// match returns the digest of the first override that matches the span, or 0.
func (p *Policy) match(span pack.Span) uint32 {
	if len(p.conditions) == 0 {
		return 0
	}
	subject := ottlspan.NewTransformContext(span.Origin.Resource, span.Origin.Scope, span.Span)
	defer subject.Close()
	for i := range p.conditions {
		if matches, _ := p.conditions[i].Eval(context.Background(), subject); matches {
			return p.overrides[i]
		}
	}
	return 0
}

// actionsIn returns the action of a rule for a span of the trace. A span that
// matches no override takes that of its parent in the same resource.
func (p *Policy) actionsIn(t *model.Trace) func(*rules.Rule, *model.Node) Action {
	if len(p.conditions) == 0 {
		return func(rule *rules.Rule, _ *model.Node) Action { return p.actions[0][rule] }
	}
	overrides := make([]int, len(t.Nodes))
	for i, n := range t.Nodes {
		// A released span may have matched an override that is gone.
		if position := slices.Index(p.overrides, n.Override); position >= 0 {
			overrides[i] = position + 1
		} else if n.Up != nil && n.Up.Resource == n.Resource {
			overrides[i] = overrides[n.Up.Position()]
		}
	}
	return func(rule *rules.Rule, n *model.Node) Action { return p.actions[overrides[n.Position()]][rule] }
}
