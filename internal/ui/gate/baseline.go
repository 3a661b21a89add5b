package gate

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotReport = errors.New("not a report from --format json")

// ReadBaseline returns the kinds of finding that remain in a JSON report.
func ReadBaseline(source io.Reader) (map[Kind]bool, error) {
	var earlier struct {
		Gate struct {
			Kinds []Kind `json:"kinds"`
		} `json:"gate"`
	}
	if err := json.UnmarshalRead(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), &earlier); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotReport, err)
	}
	if earlier.Gate.Kinds == nil {
		return nil, fmt.Errorf("%w: it lacks gate.kinds", errNotReport)
	}
	known := map[Kind]bool{}
	for _, kind := range earlier.Gate.Kinds {
		known[kind] = true
	}
	return known, nil
}
