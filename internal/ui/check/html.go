package check

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
)

//go:embed page
var pageFiles embed.FS

// scripts become one, in this order.
var scripts = []string{
	"format.js", "dom.js", "data.js", "state.js", "table.js", "cost.js", "selection.js",
	"filters.js", "totals.js", "waterfall.js", "trace.js", "views.js", "main.js",
}

// pageData is all that the page's script reads.
type pageData struct {
	Summary  Summary             `json:"summary"`
	By       []string            `json:"by"`
	Unread   []*Unread           `json:"unread"`
	Unpriced []Unpriced          `json:"unpriced,omitzero"`
	Rules    map[string]pageRule `json:"rules"`
	Traces   []pageTrace         `json:"traces"`
}

type pageRule struct {
	Level rules.Level `json:"level"`
	When  string      `json:"when"`
	Fix   string      `json:"fix"`
}

type pageTrace struct {
	ID               string        `json:"id"`
	Verdict          judge.Verdict `json:"verdict"`
	Name             string        `json:"name"`
	Start            time.Time     `json:"start"`
	RepeatedRequests int           `json:"repeated_requests,omitempty"`
	UnreadSpans      int           `json:"unread_spans,omitempty"`
	*detail
}

// WriteHTML writes a report that was checked for the page, as one file that needs no
// network. Text from traces reaches it only as JSON data, which the script shows as text.
// The notes stand above the totals.
func (r *Report) WriteHTML(w io.Writer, notes ...string) error {
	data := pageData{Summary: r.Summary, By: append([]string{}, r.by...), Unread: r.Unread, Unpriced: r.Unpriced, Rules: map[string]pageRule{}, Traces: []pageTrace{}}
	for _, rule := range rules.All {
		data.Rules[rule.Name] = pageRule{rule.Level, rule.When, rule.Fix}
	}
	for _, t := range r.Traces {
		if t.detail != nil {
			data.Traces = append(data.Traces, pageTrace{t.TraceID, t.Verdict, t.Name, t.Start, t.RepeatedRequests, t.UnreadSpans, t.detail})
		}
	}
	page, err := template.New("page").Parse(pageText("page.html"))
	if err != nil {
		return err
	}
	script := "\"use strict\";\n" + pageText(scripts...)
	scriptHash := sha256.Sum256([]byte(script))
	return page.Execute(w, struct {
		Data       pageData
		Unchecked  bool
		Notes      []string
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{
		data, r.Summary.Verdicts[noVerdict] == len(r.Traces), notes,
		template.CSS(pageText("page.css")), template.JS(script), base64.StdEncoding.EncodeToString(scriptHash[:]),
	})
}

// pageText joins files of the page. A browser hashes the script without the carriage returns that a checkout may have.
func pageText(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, _ := pageFiles.ReadFile("page/" + name) // They are embedded.
		text.WriteString(strings.ReplaceAll(string(content), "\r\n", "\n"))
	}
	return text.String()
}
