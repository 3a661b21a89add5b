package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// place makes a copy of a recording a run of its own, with its own time, ids and token counts.
// The mock model gave every recording the same few, and the ledger would take all copies for records of one request.
func place(spans agenttest.Spans, at time.Duration, number int) {
	shift := pcommon.NewTimestampFromTime(agenttest.Epoch.Add(at)) - spans[0].StartTimestamp()
	own, factor := randomID(uint64(number)).String()[:16], int64(1+number%20_011)
	vary := func(attributes pcommon.Map) {
		for key, value := range attributes.All() {
			text := value.Str()
			if strings.Contains(text, "call_") || strings.Contains(text, "chatcmpl-") {
				text = mockID.ReplaceAllString(text, "${1}"+own+"${2}")
			}
			if strings.Contains(text, "oken") {
				text = countInJSON.ReplaceAllStringFunc(text, func(member string) string {
					parts := countInJSON.FindStringSubmatch(member)
					count, _ := strconv.ParseInt(parts[2], 10, 64) // They are digits.
					return fmt.Sprint(parts[1], count*factor)
				})
			}
			if text != "" {
				value.SetStr(text)
			} else if value.Type() == pcommon.ValueTypeInt && strings.Contains(key, "oken") {
				value.SetInt(value.Int() * factor)
			}
		}
	}
	for _, span := range spans {
		span.SetStartTimestamp(span.StartTimestamp() + shift)
		span.SetEndTimestamp(span.EndTimestamp() + shift)
		vary(span.Attributes())
	}
}

var (
	mockID      = regexp.MustCompile(`\b(chatcmpl-|call_)(mock\d+|[a-z]\d)\b`)
	countInJSON = regexp.MustCompile(`(oken[A-Za-z_]*\\*":\s*)(\d+)`)
)
