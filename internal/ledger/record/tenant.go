package record

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/client"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Tenant is a JSON object with a digest of each value of the client metadata that keeps tenants apart.
// The values may be credentials. It is empty where nothing keeps tenants apart, as in a trace file.
type Tenant string

// absent stands for a key that a request did not have.
const absent = "#"

// TenantOf returns the tenant of a request.
func TenantOf(keys []string, metadata client.Metadata) Tenant {
	var pairs []facts.Attribute
	for _, key := range keys {
		value := absent
		if values := metadata.Get(key); len(values) > 0 {
			value = digestOf(strings.Join(values, ","))
		}
		pairs = append(pairs, facts.Attribute{Key: strings.ToLower(key), Value: value})
	}
	return tenantOf(pairs)
}

// ParseTenant also reads the tenants of ledger schema 1, which have the values themselves.
func ParseTenant(text string) Tenant {
	if text == "" {
		return ""
	}
	pairs := Dimensions(text).Pairs()
	for i, pair := range pairs {
		if !isDigest.MatchString(pair.Value) {
			pairs[i] = facts.Attribute{Key: strings.ToLower(pair.Key), Value: digestOf(pair.Value)}
		}
	}
	return tenantOf(pairs)
}

var isDigest = regexp.MustCompile(`^#([0-9a-f]{16})?$`)

func digestOf(value string) string {
	sum := sha256.Sum256([]byte(value))
	return "#" + hex.EncodeToString(sum[:8])
}

func tenantOf(pairs []facts.Attribute) Tenant {
	if len(pairs) == 0 {
		return ""
	}
	return Tenant(DimensionsOf(pairs))
}

// Vouches reports whether the value of a dimension is the one in the tenant's own metadata.
func (t Tenant) Vouches(key, value string) bool {
	return t != "" && Dimensions(t).Get(strings.ToLower(key)) == digestOf(value)
}

// Differs reports whether the two are known to be different tenants.
func (t Tenant) Differs(other Tenant) bool {
	return t != other && t != "" && other != "" && Dimensions(t).Differ(Dimensions(other))
}
