package judge

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// edit makes a real span what its repairs say, and keeps each value that it changes.
func (w *writer) edit(n *model.Node, span pack.Span) {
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
		editCallID(attributes, w.reader.CallIDKeys(span.Span, span.Origin.Scope.Scope()), after.CallID)
	}
	if after.Usage != before.Usage {
		edits := w.reader.UsageEdits(span.Span, span.Origin.Scope.Scope(), before.Usage, after.Usage)
		editUsage(attributes, edits)
		if _, stated := attributes.Get(dialect.NoUsageKey); n.Role == facts.Model && !after.Usage.Any() && !stated {
			takeOriginal(attributes, dialect.NoUsageKey)
			attributes.PutStr(dialect.NoUsageKey, dialect.NoUsage)
		}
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

func editCallID(attributes pcommon.Map, aliases []string, id string) {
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

// editUsage writes no zeros. Some backends take the topmost span with counts, and would show the work beneath it as free.
func editUsage(attributes pcommon.Map, edits []dialect.UsageEdit) {
	for _, edit := range edits {
		takeOriginal(attributes, edit.Key)
		if edit.IsCost || edit.Count == 0 {
			attributes.Remove(edit.Key)
		} else {
			attributes.PutInt(edit.Key, edit.Count)
		}
	}
}
