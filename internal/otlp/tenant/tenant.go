// Package tenant carries client metadata from a request to the release of its spans.
package tenant

import (
	"context"
	"slices"
	"strings"
	"unique"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/encoding/protowire"
)

// ID stands for one combination of metadata values. It is small and comparable.
type ID struct{ encoded unique.Handle[string] }

// Keys are the names of the metadata that separates tenants.
type Keys []string

// NewKeys puts names in the form that makes ids independent of their case and order.
func NewKeys(names []string) Keys {
	keys := make(Keys, len(names))
	for i, name := range names {
		keys[i] = strings.ToLower(name)
	}
	slices.Sort(keys)
	return keys
}

// Of returns the tenant of a request.
func (k Keys) Of(ctx context.Context) ID {
	metadata := client.FromContext(ctx).Metadata
	var encoded []byte
	for _, key := range k {
		for _, value := range metadata.Get(key) {
			encoded = protowire.AppendString(protowire.AppendString(encoded, key), value)
		}
	}
	return Decode(string(encoded))
}

// Encode returns the tenant's pairs of key and value, each text with its length in front.
func (id ID) Encode() string { return id.encoded.Value() }

// Decode is the reverse of Encode.
func Decode(encoded string) ID { return ID{unique.Make(encoded)} }

// Attach returns a context with the tenant's metadata, and nothing else of any client.
func (id ID) Attach(ctx context.Context) context.Context {
	metadata := map[string][]string{}
	for rest := []byte(id.Encode()); len(rest) > 0; {
		key, keySize := protowire.ConsumeString(rest)
		value, valueSize := protowire.ConsumeString(rest[max(0, keySize):])
		if keySize < 0 || valueSize < 0 {
			break
		}
		metadata[key], rest = append(metadata[key], value), rest[keySize+valueSize:]
	}
	return client.NewContext(ctx, client.Info{Metadata: client.NewMetadata(metadata)})
}

// Trace identifies a trace. Tenants may use the same ids.
type Trace struct {
	Tenant ID
	ID     pcommon.TraceID
}
