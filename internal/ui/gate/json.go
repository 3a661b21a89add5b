package gate

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

// WriteJSON writes the report, with the result as its first member, "gate".
func (r *Result) WriteJSON(w io.Writer, of *check.Report) error {
	encoded, err := json.MarshalIndent(r, "  ", "  ")
	if err != nil {
		return err
	}
	return of.WriteJSON(&memberInserter{w, slices.Concat([]byte("\n  \"gate\": "), encoded, []byte(","))})
}

// memberInserter puts a member after the opening brace of an object that is
// streamed through it, and may be too large to hold.
type memberInserter struct {
	out    io.Writer
	member []byte
}

func (m *memberInserter) Write(p []byte) (int, error) {
	if m.member == nil || len(p) == 0 {
		return m.out.Write(p)
	}
	_, err := m.out.Write(slices.Concat(p[:1], m.member, p[1:]))
	m.member = nil
	return len(p), err
}
