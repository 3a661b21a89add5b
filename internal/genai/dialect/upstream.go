package dialect

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// readUpstream reads what an earlier pass wrote, and puts back the parent and the times that it repaired.
func (s *span) readUpstream() {
	s.Traits |= facts.Annotated
	for name, value := range s.source.Attributes().All() {
		if !strings.HasPrefix(name, attr.Prefix) {
			continue
		}
		switch name {
		case attr.Synthetic:
			s.Mark(facts.Synthetic, value.Bool())
		case attr.Overflow:
			s.Mark(facts.Overflow, value.Bool())
		case attr.Late:
			s.Mark(facts.Late, value.Bool())
		case attr.Incomplete:
			s.Incomplete = facts.ParseIncomplete(value.Str())
		case attr.History:
			s.Mark(facts.HistoryWhole, value.Str() == attr.HistoryWhole)
			s.Mark(facts.HistoryLost, value.Str() == attr.HistoryLost)
		case attr.Part:
			s.Part = uint32(value.Int())
		case attr.Settings:
			digest, _ := strconv.ParseUint(value.Str(), 16, 32)
			s.Settings = uint32(digest)
		case attr.OriginalParent:
			if raw, err := hex.DecodeString(value.Str()); err == nil && (len(raw) == 0 || len(raw) == len(s.Parent)) {
				s.Parent = pcommon.SpanID{}
				copy(s.Parent[:], raw)
			}
		case attr.OriginalStart:
			restoreTime(&s.Start, value)
		case attr.OriginalEnd:
			restoreTime(&s.End, value)
		default:
			if count := slices.Index(attr.Billable[:], name); count >= 0 {
				s.Billed[count], _ = parseCount(value)
			}
		}
	}
}

func restoreTime(time *pcommon.Timestamp, value pcommon.Value) {
	if value.Type() == pcommon.ValueTypeInt {
		*time = pcommon.Timestamp(value.Int())
	}
}
