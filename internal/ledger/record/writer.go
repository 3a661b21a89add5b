package record

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// identity is all that is kept of a resource. The rest can hold a prompt, as process.command_args does.
var identity = []string{ServiceName, "service.namespace", "service.version", "service.instance.id", "deployment.environment.name"}

// Writer makes the records of one batch, as OTLP logs.
type Writer struct {
	Logs     plog.Logs
	Resolver Resolver
	Tenant   Tenant

	scope    string
	metadata client.Metadata
	now      pcommon.Timestamp
	// records and fallback are those of the resource.
	resource pcommon.Resource
	records  plog.LogRecordSlice
	fallback []facts.Attribute
}

// NewWriter takes the name of the records' scope, and the keys of the metadata that keep tenants apart.
func NewWriter(scope string, resolver Resolver, tenantKeys []string, metadata client.Metadata) *Writer {
	return &Writer{
		Logs: plog.NewLogs(), Resolver: resolver, Tenant: TenantOf(tenantKeys, metadata),
		scope: scope, metadata: metadata, now: pcommon.NewTimestampFromTime(time.Now()),
	}
}

// Add returns a new record with the dimensions. Of two values for one key it takes the first.
func (w *Writer) Add(resource pcommon.Resource, event string, dimensions ...[]facts.Attribute) plog.LogRecord {
	w.enter(resource)
	log := w.records.AppendEmpty()
	log.SetEventName(event)
	log.SetObservedTimestamp(w.now)
	log.SetSeverityNumber(plog.SeverityNumberInfo)
	attributes := log.Attributes()
	attributes.EnsureCapacity(len(w.Resolver) + usualAttributes)
	for _, pairs := range slices.Backward(dimensions) {
		for _, pair := range pairs {
			attributes.PutStr(pair.Key, pair.Value)
		}
	}
	if w.Tenant != "" {
		attributes.PutStr(TenantAttribute, string(w.Tenant))
	}
	return log
}

const usualAttributes = 8

// Fallback returns the dimensions that hold for the resource's records where no span states one.
func (w *Writer) Fallback(resource pcommon.Resource) []facts.Attribute {
	if resource == w.resource {
		return w.fallback
	}
	return w.Resolver.Fallback(resource, w.metadata)
}

func (w *Writer) enter(resource pcommon.Resource) {
	if resource == w.resource {
		return
	}
	resourceLogs := w.Logs.ResourceLogs().AppendEmpty()
	CopyFields(resource.Attributes(), resourceLogs.Resource().Attributes(), identity)
	scopeLogs := resourceLogs.ScopeLogs().AppendEmpty()
	scopeLogs.Scope().SetName(w.scope)
	w.fallback = w.Fallback(resource)
	w.resource, w.records = resource, scopeLogs.LogRecords()
}

// CopyFields copies the attributes that have one of the names.
func CopyFields(from, to pcommon.Map, names []string) {
	for _, name := range names {
		if value, present := from.Get(name); present {
			value.CopyTo(to.PutEmpty(name))
		}
	}
}

// PutFacts gives a record the facts of one span or event.
func PutFacts(log plog.LogRecord, span *facts.Span) {
	encoded := base64.StdEncoding.EncodeToString(facts.Append(nil, span))
	log.Attributes().PutStr(attr.Facts, encoded)
	log.Attributes().PutInt(attr.FactsLength, int64(len(encoded)))
}

// PutID gives a record the id that its identity digests to.
func PutID(log plog.LogRecord, identity []byte) {
	sum := sha256.Sum256(identity)
	log.Attributes().PutStr(IDAttribute, hex.EncodeToString(sum[:16]))
}
