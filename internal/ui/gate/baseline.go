package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

var errNotReport = errors.New("not a report from --format json")

// ReadBaseline returns the kinds of finding that remain in a JSON report.
func ReadBaseline(source io.Reader) (map[Kind]bool, error) {
	var earlier check.Report
	if err := json.NewDecoder(transform.NewReader(source, unicode.BOMOverride(transform.Nop))).Decode(&earlier); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotReport, err)
	}
	if earlier.Traces == nil || earlier.Summary.Verdicts == nil {
		return nil, fmt.Errorf("%w: it lacks summary or traces", errNotReport)
	}
	known := map[Kind]bool{}
	for _, t := range tally(&earlier) {
		known[t.Kind] = true
	}
	return known, nil
}
