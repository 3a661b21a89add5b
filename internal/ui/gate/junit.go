package gate

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

const suiteName = "agentcontract"

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test for whether anything was checked, and one for each
// kind of finding. Their names hold no id, so that CI can follow them across runs.
func (r *Result) WriteJUnit(w io.Writer, of *check.Report) error {
	suite := junitSuite{junitCounts: junitCounts{Name: suiteName}}
	if s := &of.Summary; r.Status == Unchecked {
		suite.addProblem(suiteName, "GenAI spans were read", r.gate.FailOn.Has(OnUnchecked), junitMessage{nothingChecked, nothingChecked})
	} else {
		suite.Cases = append(suite.Cases, junitCase{Class: suiteName, Name: "GenAI spans were read", Output: fmt.Sprintf(
			"traces: %d, spans: %d, tool calls: %d, input tokens: %d, output tokens: %d", s.Traces, s.Spans, s.Calls, s.InputTokens, s.OutputTokens)})
	}
	if len(r.InputWarnings) > 0 {
		suite.addProblem(suiteName, "the input is whole", r.gate.FailOn.Has(OnWarning), junitMessage{r.InputWarnings[0], strings.Join(r.InputWarnings, "\n")})
	}
	for _, reason := range r.gate.FailOn.Reasons(of.Summary.UnpricedRequests, of.Caveats) {
		suite.addProblem(suiteName, "the bill is whole: "+strings.TrimLeft(reason, "0123456789, "), true, junitMessage{reason, reason})
	}
	for _, t := range r.Kinds {
		message := fmt.Sprintf("%s, found: %d", t.Level, t.Count)
		if t.InBaseline {
			message += ", in the baseline"
		}
		suite.addProblem(cmp.Or(t.Service, "(none)"), t.Rule, t.Fails, junitMessage{message, t.example})
	}
	suite.Tests = len(suite.Cases)
	encoded, err := xml.MarshalIndent(junitFile{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	}
	return err
}

// addProblem adds a test that did not pass. If the gate lets it through, it shows as skipped.
func (s *junitSuite) addProblem(class, name string, fails bool, message junitMessage) {
	test := junitCase{Class: class, Name: name}
	if fails {
		test.Failure = &message
		s.Failures++
	} else {
		test.Skipped = &message
		s.Skipped++
	}
	s.Cases = append(s.Cases, test)
}
