package attr

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// PutDetail writes a billable attribute for each unit beyond the five counts.
func PutDetail(attributes pcommon.Map, detail usage.Detail) {
	for unit, count := range detail.All() {
		if unit.Scale() == 1 {
			attributes.PutInt(BillableUnit+unit.String(), count)
		} else {
			attributes.PutDouble(BillableUnit+unit.String(), float64(count)/float64(unit.Scale()))
		}
	}
}

// DetailUnit returns the unit that PutDetail writes under the name.
func DetailUnit(name string) (usage.Unit, bool) {
	rest, billable := strings.CutPrefix(name, BillableUnit)
	if !billable {
		return 0, false
	}
	unit, known := usage.Named(rest)
	return unit, known && unit > usage.Reasoning
}
