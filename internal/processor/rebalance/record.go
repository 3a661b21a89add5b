package rebalance

import (
	"context"
	"strconv"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// PartitionID names a Kafka partition.
type PartitionID struct {
	Topic  string
	Number uint64
}

// Record is a request that came from Kafka.
type Record struct {
	PartitionID
	Offset uint64
	// End is the latest end of its spans.
	End pcommon.Timestamp
	// Revoked is closed when the consumer loses the partition. Each assignment has its own.
	Revoked <-chan struct{}
}

// RecordOf reports false unless the request is from the Kafka receiver. That receiver says where
// a record is in the client metadata, and uses one context for as long as it has a partition.
func RecordOf(ctx context.Context, td ptrace.Traces) (Record, bool) {
	info := client.FromContext(ctx)
	// A client on the network could send the same keys as headers.
	if info.Addr != nil {
		return Record{}, false
	}
	topic := info.Metadata.Get("kafka.topic")
	if len(topic) == 0 {
		return Record{}, false
	}
	partition, hasPartition := number(info.Metadata.Get("kafka.partition"))
	offset, hasOffset := number(info.Metadata.Get("kafka.offset"))
	return Record{PartitionID{topic[0], partition}, offset, latestEnd(td), ctx.Done()}, hasPartition && hasOffset
}

// number reads the receiver's own value, which comes before any from the record's headers.
func number(values []string) (uint64, bool) {
	if len(values) == 0 {
		return 0, false
	}
	n, err := strconv.ParseUint(values[0], 10, 63)
	return n, err == nil
}

func latestEnd(td ptrace.Traces) (end pcommon.Timestamp) {
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				end = max(end, span.EndTimestamp())
			}
		}
	}
	return end
}
