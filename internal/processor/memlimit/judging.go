package memlimit

// While a trace is judged, it takes about so many bytes for each of its packed
// bytes, each of its spans, and each byte of its history.
const (
	perPackedByte  = 3
	perSpan        = 1536
	perHistoryByte = 18
)

// JudgingCost estimates the memory that it takes to judge a trace.
func JudgingCost(packedBytes, spans, historyBytes int) int {
	return packedBytes*perPackedByte + spans*perSpan + historyBytes*perHistoryByte
}

// IsTooLarge reports whether a trace must leave now, or judging it would not fit.
func (b *Limiter) IsTooLarge(packedBytes, spans int) bool {
	return JudgingCost(packedBytes, spans, 0) > b.limit/4
}

// MaxTraceHistory bounds the encoded history of one trace, for the same reason.
func (b *Limiter) MaxTraceHistory() int { return b.limit / 8 / perHistoryByte }

// StartJudging reserves memory for a trace. It reports false if the trace must wait for others to finish.
func (b *Limiter) StartJudging(cost int) bool {
	if b.judging > 0 && b.judging+cost > b.limit/3 {
		return false
	}
	b.judging += cost
	return true
}

// EndJudging gives back what StartJudging reserved.
func (b *Limiter) EndJudging(cost int) { b.judging -= cost }
