package record

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Source is where a dimension's value is read.
type Source string

// The sources. With none named, they are tried in this order.
const (
	SourceSpan     Source = "span"
	SourceResource Source = "resource"
	SourceMetadata Source = "metadata"
)

// Dimension is an attribute or a key of client metadata, such as a team.
type Dimension struct {
	Name   string `mapstructure:"name"`
	Source Source `mapstructure:"source"`
	// Default is the value where there is none. If it is empty, the dimension is left out there.
	Default string `mapstructure:"default"`

	_ struct{} // Prevents unkeyed literals.
}

// UnmarshalText lets a dimension be written as its name alone.
func (d *Dimension) UnmarshalText(name []byte) error {
	d.Name = string(name)
	return nil
}

// Reads reports whether the dimension's value may come from the source.
func (d *Dimension) Reads(source Source) bool { return d.Source == "" || d.Source == source }

// Resolver finds the values of dimensions: on the span, then on its nearest ancestor, then on the resource, in client metadata, or by default.
type Resolver []Dimension

// Has reports whether the key is one of the dimensions.
func (r Resolver) Has(key string) bool {
	return slices.ContainsFunc(r, func(d Dimension) bool { return d.Name == key })
}

// With adds a dimension for each key that has none.
func (r Resolver) With(keys ...string) Resolver {
	for _, key := range keys {
		if !r.Has(key) {
			r = append(slices.Clip(r), Dimension{Name: key})
		}
	}
	return r
}

// Own returns the values that a span or a log event states itself.
func (r Resolver) Own(attributes pcommon.Map) []facts.Attribute { return r.read(attributes, "") }

// Inherited returns the values that the processor found on a span or its ancestors.
func (r Resolver) Inherited(attributes pcommon.Map) []facts.Attribute {
	return r.read(attributes, attr.Inherited)
}

func (r Resolver) read(attributes pcommon.Map, prefix string) (found []facts.Attribute) {
	if len(r) == 0 {
		return nil
	}
	for name, value := range attributes.All() {
		key, prefixed := strings.CutPrefix(name, prefix)
		for i := 0; prefixed && i < len(r); i++ {
			if r[i].Name == key && r[i].Reads(SourceSpan) && value.AsString() != "" {
				found = append(found, facts.Attribute{Key: r[i].Name, Value: attr.Label(value.AsString())})
			}
		}
	}
	return found
}

// Fallback returns the values that hold where no span states one.
func (r Resolver) Fallback(resource pcommon.Resource, metadata client.Metadata) (found []facts.Attribute) {
	for i := range r {
		d, value := &r[i], ""
		if stated, present := resource.Attributes().Get(d.Name); present && d.Reads(SourceResource) {
			value = stated.AsString()
		}
		if value == "" && d.Reads(SourceMetadata) {
			value = strings.Join(metadata.Get(d.Name), ",")
		}
		if value = attr.Label(cmp.Or(value, d.Default)); value != "" {
			found = append(found, facts.Attribute{Key: d.Name, Value: value})
		}
	}
	return found
}
