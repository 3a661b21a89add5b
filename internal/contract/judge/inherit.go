package judge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// maxInherited bounds what each span's history and annotations gain.
const maxInherited = 32

func (p *Policy) compileInherit(keys []string) error {
	if len(keys) > maxInherited {
		return fmt.Errorf("inherit has %d entries; at most %d are allowed", len(keys), maxInherited)
	}
	var errs []error
	for i, key := range keys {
		var must string
		switch {
		case key == "" || strings.HasPrefix(key, attr.Prefix):
			must = "be a key that does not start with " + attr.Prefix
		case slices.Contains(keys[:i], key):
			must = "be listed once"
		case attr.MayHoldContent(key):
			must = "not be an attribute that can hold prompts, arguments or results"
		default:
			continue
		}
		errs = append(errs, fmt.Errorf("inherit::%d is %q; it must %s", i, key, must))
	}
	p.inherit = keys
	return errors.Join(errs...)
}

// Inherit returns the keys under inherit.
func (p *Policy) Inherit() []string { return p.inherit }

// Inheritable returns the values that the attributes have for the keys.
func Inheritable(attributes pcommon.Map, keys []string) (found []facts.Attribute) {
	for _, key := range keys {
		if value, present := attributes.Get(key); present && value.AsString() != "" {
			found = append(found, facts.Attribute{Key: key, Value: attr.Label(value.AsString())})
		}
	}
	return found
}

// annotateInherited writes on each span that makes a record what holds for it. It must come after all that makes records.
func (w *writer) annotateInherited() {
	if len(w.policy.inherit) == 0 {
		return
	}
	inherited := w.Inherited()
	for n := range w.leaving {
		emitted, attributes := w.realSpanOf(n), w.span(n).Attributes()
		if emitted == nil || !w.makesRecords(n) {
			continue
		}
		for _, a := range inherited[emitted.Position()] {
			// A released ancestor may have a key that the settings no longer list.
			if slices.Contains(w.policy.inherit, a.Key) {
				attributes.PutStr(attr.Inherited+a.Key, a.Value)
			}
		}
	}
}

func (w *writer) makesRecords(n *model.Node) bool {
	// The ledger bills a model call even where its agent has left with the tokens.
	if n.ModelCall != nil {
		return true
	}
	span := w.span(n)
	if events := span.Events(); events.Len() > 0 && isOurEvent(events.At(events.Len()-1)) {
		return true
	}
	return slices.ContainsFunc([]string{attr.BillableInput, attr.UsageMissing, attr.CallOutcome}, func(name string) bool {
		_, present := span.Attributes().Get(name)
		return present
	})
}
