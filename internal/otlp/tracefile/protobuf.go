package tracefile

import (
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// resourceSpansTag is the first byte of an OTLP batch: field 1, with a length.
const resourceSpansTag = 0x0a

var errTooDeep = fmt.Errorf("values are nested more than %d deep", maxDepth)

// readProtobuf reads one batch. Protobuf does not name its type, so a batch
// that fails as traces is tried as the other signals before it counts as damaged.
func (d *decoder) readProtobuf(message []byte, place string) error {
	if nestsDeeperThan(message, maxDepth) {
		return errTooDeep
	}
	batch, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(message)
	if err == nil && slices.ContainsFunc(slices.Collect(pack.All(batch)), func(span pack.Span) bool { return isBlank(span.Span) }) {
		err = errors.New("a span has neither an id nor a time")
	}
	if err == nil && len(message) > 0 && batch.ResourceSpans().Len() == 0 {
		err = errors.New("it has only unknown fields")
	}
	if err == nil {
		return d.emit(batch)
	}

	if logs, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(message); err == nil && logs.LogRecordCount() > 0 {
		if d.visitLogs != nil {
			return d.emitLogs(logs)
		}
		d.passOverSignal(place, "logs")
		return nil
	}
	if metrics, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(message); err == nil && metrics.DataPointCount() > 0 {
		d.passOverSignal(place, "metrics")
		return nil
	}
	return fmt.Errorf("not an OTLP protobuf batch of spans: %w", err)
}

// nestsDeeperThan reports whether message holds a chain of more than limit
// messages. It needs no schema: text stops parsing as a message within a few
// bytes or levels.
func nestsDeeperThan(message []byte, limit int) bool {
	if limit < 0 {
		return true
	}
	// Each level takes at least a tag and a length.
	for len(message) >= 2*limit && len(message) > 0 {
		number, wireType, n := protowire.ConsumeTag(message)
		if n < 0 {
			return false
		}
		message = message[n:]
		if n = protowire.ConsumeFieldValue(number, wireType, message); n < 0 {
			return false
		}
		if wireType == protowire.BytesType {
			if inner, _ := protowire.ConsumeBytes(message); nestsDeeperThan(inner, limit-1) {
				return true
			}
		}
		message = message[n:]
	}
	return false
}
