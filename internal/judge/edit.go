package judge

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
)

// edit makes a real span what its repairs say, and keeps each value that it changes.
func edit(n *model.Node, span ptrace.Span) {
	before, after, attributes := &n.Arrived, &n.Now, span.Attributes()
	if after.Parent != before.Parent {
		keep(attributes, attr.OriginalParent, pcommon.NewValueStr(before.Parent.String()))
		span.SetParentSpanID(after.Parent)
	}
	if after.Start != before.Start {
		keep(attributes, attr.OriginalStart, pcommon.NewValueInt(int64(before.Start)))
		span.SetStartTimestamp(after.Start)
	}
	if after.End != before.End {
		keep(attributes, attr.OriginalEnd, pcommon.NewValueInt(int64(before.End)))
		span.SetEndTimestamp(after.End)
	}
	if after.CallID != before.CallID {
		editCallID(attributes, after.CallID)
	}
	if after.Usage != before.Usage {
		// Some backends estimate the tokens of a model span that has no counts.
		editUsage(attributes, before.Usage, after.Usage, n.Role == facts.Model)
	}
}

// keep writes an original value, unless an earlier pass has.
func keep(attributes pcommon.Map, name string, value pcommon.Value) {
	if kept, written := attributes.GetOrPutEmpty(name); !written {
		value.CopyTo(kept)
	}
}

// takeOriginal keeps an attribute's value, or "" if it is absent, before it changes.
func takeOriginal(attributes pcommon.Map, name string) {
	original := pcommon.NewValueStr("")
	if value, present := attributes.Get(name); present {
		value.CopyTo(original)
	}
	keep(attributes, attr.Original+name, original)
}

func editCallID(attributes pcommon.Map, id string) {
	var aliases []string
	for name := range attributes.All() {
		if dialect.IsCallIDKey(name) {
			aliases = append(aliases, name)
		}
	}
	if len(aliases) == 0 {
		aliases = []string{attr.ToolCallID}
	}
	for _, name := range aliases {
		if takeOriginal(attributes, name); id == "" {
			attributes.Remove(name)
		} else {
			attributes.PutStr(name, id)
		}
	}
}

// Each edit adds an original to the span. Past these limits, details of usage stay as they are; the counts themselves never do.
const (
	maxEdits      = 64
	maxEditedName = 128
)

func editUsage(attributes pcommon.Map, before, after facts.Usage, keepZeros bool) {
	type change struct {
		name  string
		count int64
	}
	var changes []change
	for name, value := range attributes.All() {
		if count, differs := dialect.Recount(name, value, before, after); differs && (dialect.IsAlias(name) || len(changes) < maxEdits && len(name) <= maxEditedName) {
			changes = append(changes, change{name, count})
		}
	}
	for _, c := range changes {
		if takeOriginal(attributes, c.name); c.count == 0 && !keepZeros {
			attributes.Remove(c.name)
		} else {
			attributes.PutInt(c.name, c.count)
		}
	}
}
