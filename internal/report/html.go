package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/rules"
)

var (
	//go:embed page/page.html
	pageSource string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

// WriteHTML writes the report as one page that needs no network. Text from
// traces reaches it only as JSON data, which the script shows as text.
// The notes stand above the totals.
func (r *Report) WriteHTML(w io.Writer, notes ...string) error {
	type ruleText struct {
		Name string `json:"name"`
		Fix  string `json:"fix"`
	}
	var texts []ruleText
	for _, rule := range rules.All {
		texts = append(texts, ruleText{rule.Name, rule.Fix})
	}
	shown := *r
	shown.Traces = slices.DeleteFunc(slices.Clone(r.Traces), func(t Trace) bool { return t.Verdict == noVerdict })

	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	scriptHash := sha256.Sum256([]byte(pageScript))
	return page.Execute(w, struct {
		Report     *Report
		Unchecked  bool
		Notes      []string
		Rules      []ruleText
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{&shown, len(shown.Traces) == 0, notes, texts, template.CSS(pageStyle), template.JS(pageScript), base64.StdEncoding.EncodeToString(scriptHash[:])})
}
