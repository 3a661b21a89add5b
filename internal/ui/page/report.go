package page

import (
	"io"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

type Report struct{}

func NewReport(*check.Checker, *check.Report) *Report { return nil }
func (r *Report) Write(io.Writer, []string) error     { return nil }
