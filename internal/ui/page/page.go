// Package page has the components of the served pages and of the HTML report. Text from traces reaches them only through html/template.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
)

//go:embed assets
var assets embed.FS

var templates = template.Must(template.ParseFS(assets, "assets/*.html"))

// asset leaves out the carriage returns that a checkout may have, as a browser does before it hashes a text.
func asset(name string) string {
	content, _ := assets.ReadFile("assets/" + name) // It is embedded.
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

var style, script = asset("style.css"), asset("report.js")

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Policy is a content security policy that allows the one style sheet, and nothing else.
var Policy = "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hashOf(style)

// Served is a page of the server. Each part that is empty is left out.
type Served struct {
	Title, Subtitle string
	Nav             []Link
	// Scope says what a limited token covers. IsSignedIn offers a way to sign out.
	Scope      string
	IsSignedIn bool
	// SignIn is where to go after signing in. If it is set, the page asks for a token.
	SignIn string

	Periods []Link
	Form    *Form
	// Conditions lead to the page without them.
	Conditions []Link
	Cards      []Card
	Notices    []Notice
	Chart      *Chart
	Tables     []*Table
	Run        *Run
}

// Style returns the style sheet.
func (*Served) Style() template.CSS { return template.CSS(style) }

// Write writes the page.
func (s *Served) Write(w io.Writer) error { return templates.ExecuteTemplate(w, "served.html", s) }

// Link leads somewhere.
type Link struct {
	Text, Href string
	IsCurrent  bool
}

// Form asks for some of a page's parameters, and keeps the others.
type Form struct {
	Action string
	Fields []Field
	Kept   url.Values
}

// Field is a text or a date, or with Choices a list or a set of boxes.
type Field struct {
	Label, Name, Value string
	// Kind is search, date, select or boxes.
	Kind    string
	Choices []Choice
}

// Choice is one value of a field.
type Choice struct {
	Value, Text string
	IsChosen    bool
}

// Choices makes one of each value.
func Choices(values, chosen []string) (choices []Choice) {
	for _, value := range values {
		choices = append(choices, Choice{value, value, slices.Contains(chosen, value)})
	}
	return choices
}
