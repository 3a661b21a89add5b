// Package query adds up the reduction's requests into a bill, and lists its calls.
package query

import (
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
)

// Period includes From and not To. A time of zero is no bound.
type Period struct{ From, To pcommon.Timestamp }

// Includes reports whether the time is in the period.
func (p Period) Includes(t pcommon.Timestamp) bool { return t >= p.From && (p.To == 0 || t < p.To) }

// Widened returns the period with so much more on each side.
func (p Period) Widened(by time.Duration) Period {
	if p.From -= min(p.From, pcommon.Timestamp(by)); p.To != 0 {
		p.To += pcommon.Timestamp(by)
	}
	return p
}

// The keys that need no dimension. A call has no provider or model.
const (
	keyProvider = "provider"
	keyModel    = "model"
	keyAgent    = "agent"
	keyTrace    = "trace"
	keyDay      = "day"
	keyMonth    = "month"
)

// BuiltInKeys lists them.
var BuiltInKeys = []string{record.ServiceName, keyProvider, keyModel, keyAgent, keyTrace, keyDay, keyMonth}

// valueOf returns nothing where the key has no value.
func valueOf(o *reduce.Origin, key string) string {
	switch key {
	case record.ServiceName:
		return o.Service
	case keyAgent:
		return o.Agent
	case keyTrace:
		return o.TraceID.String()
	case keyDay:
		return o.Time.AsTime().Format(time.DateOnly)
	case keyMonth:
		return o.Time.AsTime().Format("2006-01")
	}
	return gjson.Get(o.Dimensions, gjson.Escape(key)).Str
}
