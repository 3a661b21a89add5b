package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

var (
	//go:embed page.md.tmpl
	layout string
	//go:embed rows.yaml
	rowsFile []byte
)

// collections are the folders of testdata whose recordings have a mock's counters.
var collections = []string{"frameworks", "corpus", "emitters"}

// row is a line of a table. It may stand for several folders.
type row struct {
	Title   string
	Folders []string
	// Unseen is what the traces cannot show.
	Unseen   string
	Measured measures `yaml:"-"`
}

// recipe is how a live set-up turns tracing on.
type recipe struct {
	Title, Language, Code string
	Env                   []string
}

func render() (string, error) {
	tables, err := readTables()
	if err != nil {
		return "", err
	}
	setups, err := catalog.Setups()
	if err != nil {
		return "", err
	}
	var recipes []recipe
	for _, setup := range setups {
		r, err := recipeOf(setup)
		if err != nil {
			return "", err
		}
		recipes = append(recipes, r)
	}
	sdk, err := snippet("python", "sdk.py")
	if err != nil {
		return "", err
	}
	var page strings.Builder
	err = template.Must(template.New("").Parse(layout)).Execute(&page, map[string]any{"Tables": tables, "Recipes": recipes, "SDK": sdk})
	return page.String(), err
}

// readTables measures the rows of each collection. Every folder must be in a row.
func readTables() (tables map[string][]row, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(rowsFile))
	decoder.KnownFields(true)
	if err := decoder.Decode(&tables); err != nil {
		return nil, err
	}
	for _, collection := range collections {
		left, err := filepath.Glob(harness.Path("testdata", collection, "*", "*.expect.json"))
		if err != nil {
			return nil, err
		}
		if len(left) == 0 {
			delete(tables, collection)
		}
		for i, r := range tables[collection] {
			var own []string
			left = slices.DeleteFunc(left, func(file string) bool {
				if !slices.Contains(r.Folders, filepath.Base(filepath.Dir(file))) {
					return false
				}
				own = append(own, file)
				return true
			})
			if tables[collection][i].Measured, err = measure(own); err != nil {
				return nil, fmt.Errorf("%s: %w", r.Title, err)
			}
			tables[collection][i].Title = fmt.Sprintf("[%s](%s)", r.Title, path.Join("../../testdata", collection, r.Folders[0]))
		}
		if len(left) > 0 {
			return nil, fmt.Errorf("rows.yaml has no row for %s", filepath.Dir(left[0]))
		}
	}
	return tables, nil
}

// recipeOf takes its lines from the files that the live runs use.
func recipeOf(setup catalog.Setup) (r recipe, err error) {
	r = recipe{Title: setup.Title, Language: "python", Env: setup.Env}
	if setup.IsJava() {
		r.Language = "properties"
		r.Code, err = snippet("java", setup.Environment, "tracing.properties")
		return r, err
	}
	var imports, statements []string
	for _, module := range setup.Tracing {
		code, err := snippet("python", "tracing", module+".py")
		if err != nil {
			return r, err
		}
		for line := range strings.Lines(code + "\n") {
			switch isImport := strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "from "); {
			case isImport && !slices.Contains(imports, line):
				imports = append(imports, line)
			case !isImport && line != "\n":
				statements = append(statements, line)
			}
		}
	}
	r.Code = strings.TrimSpace(strings.Join(imports, "") + "\n" + strings.Join(statements, ""))
	return r, nil
}

// snippet returns a file up to its first function, which only the matrix calls.
func snippet(elements ...string) (string, error) {
	text, err := os.ReadFile(harness.Path(append([]string{"e2e", "frameworks"}, elements...)...))
	code, _, _ := strings.Cut(string(text), "\ndef ")
	return strings.TrimSpace(strings.ReplaceAll(code, "  # noqa: F401", "")), err
}
