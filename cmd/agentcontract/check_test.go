package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/gate"
)

const (
	cleanFile    = "../../testdata/cases/parallel_calls.json"
	warnedFile   = "../../testdata/cases/usage_zero.json"
	advisoryFile = "../../testdata/cases/tool_without_id.json"
	violatedFile = "../../testdata/cases/call_vanished.json"
)

var formats = []string{"text", "json", "html", "junit"}

func webRequest(t *testing.T) string {
	b := agenttest.NewBuilder(1)
	b.Add(agenttest.Root, "GET /", 0, 10, agenttest.Attributes{"http.request.method": "GET"})
	return write(t, lines(t, b.Spans))
}

func gateOf(t *testing.T, text string) gate.Result {
	var r struct{ Gate gate.Result }
	require.NoError(t, json.Unmarshal([]byte(text), &r))
	return r.Gate
}

type junitTest struct {
	Class   string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Failure *string `xml:"failure"`
	Skipped *string `xml:"skipped"`
}

// junitOf returns the tests, having checked the counts against them.
func junitOf(t *testing.T, text string) (tests []junitTest, failures, passes int) {
	var file struct {
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Cases    []junitTest `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal([]byte(text), &file))
	for _, test := range file.Cases {
		if test.Failure != nil {
			failures++
		} else if test.Skipped == nil {
			passes++
		}
	}
	assert.Equal(t, []int{len(file.Cases), failures, len(file.Cases) - failures - passes}, []int{file.Tests, file.Failures, file.Skipped})
	return file.Cases, failures, passes
}

func TestFailOnDecidesAlikeInEveryFormat(t *testing.T) {
	require.Contains(t, cli("", "check", advisoryFile).stdout, "call_id_missing")
	modes := []string{"error", "warning", "unchecked", "warning,unchecked"}
	for file, statuses := range map[string][]int{
		cleanFile:     {0, 0, 0, 0},
		advisoryFile:  {0, 0, 0, 0},
		warnedFile:    {0, 1, 0, 1},
		webRequest(t): {0, 0, 1, 1},
		violatedFile:  {1, 1, 1, 1},
	} {
		for i, mode := range modes {
			out := map[string]string{}
			for _, format := range formats {
				done := cli("", "check", "--fail-on", mode, "--format", format, file)
				assert.Equal(t, statuses[i], done.status, "%s, %s, %s", file, mode, format)
				out[format] = done.stdout
			}
			_, failures, _ := junitOf(t, out["junit"])
			assert.Equal(t, statuses[i], min(1, failures), file, mode)
			assert.Equal(t, statuses[i], min(1, len(gateOf(t, out["json"]).Reasons)), file, mode)
			if mode != "error" {
				assert.Equal(t, statuses[i] == 1, strings.Contains(out["text"], "Failed: "), file, mode)
			}
		}
	}
}

func TestNothingCheckedLooksLikeNoPass(t *testing.T) {
	file := webRequest(t)
	in := func(format, file string) string {
		return cli("", "check", "--fail-on", "warning", "--format", format, file).stdout
	}
	for _, format := range []string{"text", "html"} {
		assert.Contains(t, in(format, file), "Nothing was checked")
		assert.NotContains(t, in(format, file), "Passed")
		assert.NotContains(t, in(format, cleanFile), "Nothing was checked")
		assert.Contains(t, in(format, cleanFile), "Passed")
	}
	assert.Equal(t, gate.Unchecked, gateOf(t, in("json", file)).Status)
	assert.Equal(t, gate.Passed, gateOf(t, in("json", cleanFile)).Status)
	tests, _, passes := junitOf(t, in("junit", file))
	assert.Zero(t, passes)
	assert.Contains(t, *tests[0].Skipped, "nothing was checked")
}

func TestBaselineAcceptsKnownKindsOnly(t *testing.T) {
	first := lines(t, incident("search"))
	earlier := cli(first, "check", "--format", "json", "-")
	require.Equal(t, exitFailed, earlier.status)
	flags := []string{"check", "--fail-on", "warning", "--baseline", write(t, "\ufeff"+earlier.stdout), "-"}

	traceID := checkOf(t, first).Traces[0].TraceID
	again := strings.NewReplacer(traceID, strings.Repeat("ab", 16), "call_2", "call_9").Replace(first)
	done := cli(again, flags...)
	assert.Zero(t, done.status, done.stdout)
	assert.Contains(t, done.stdout, "In the baseline: error outlives_agent")
	assert.Contains(t, cli(again, append(flags, "--format", "junit")...).stdout, "in the baseline")

	service := checkOf(t, first).Services[0].Name
	elsewhere := strings.ReplaceAll(first, `"stringValue":"`+service+`"`, `"stringValue":"other"`)
	assert.Equal(t, exitFailed, cli(elsewhere, flags...).status, "a known rule in a new service")

	done = cli(again, append(flags, warnedFile)...)
	assert.Equal(t, exitFailed, done.status)
	assert.Contains(t, done.stdout, "Failed: warning usage_missing")
}

func TestJUnitKeepsTraceTextAsText(t *testing.T) {
	done := cli(lines(t, incident("]]></failure><x>&\x00\x1b")), "check", "--format", "junit", "-")
	tests, _, _ := junitOf(t, done.stdout)
	i := slices.IndexFunc(tests, func(test junitTest) bool { return test.Name == "outlives_agent" })
	require.GreaterOrEqual(t, i, 0)
	assert.Contains(t, *tests[i].Failure, "]]></failure><x>&")
	assert.NotContains(t, done.stdout, "\x1b")
}

func TestBadGateFlagsExitWith2(t *testing.T) {
	for message, flags := range map[string][]string{
		`--fail-on is "all"`: {"--fail-on", "all"},
		"--baseline: open":   {"--baseline", "absent.json"},
		"lacks gate.kinds":   {"--baseline", cleanFile},
		"not a report":       {"--baseline", write(t, "1 trace, 5 spans")},
	} {
		done := cli("", slices.Concat([]string{"check", cleanFile}, flags)...)
		assert.Equal(t, exitUnusable, done.status)
		assert.Contains(t, done.stderr, message)
	}
}

func TestTruncatedExportIsToldInEveryFormat(t *testing.T) {
	export, err := os.ReadFile("../../internal/otlp/tracefile/testdata/phoenix.json")
	require.NoError(t, err)
	page := strings.Replace(string(export), `"next_cursor":null`, `"next_cursor":"x"`, 1)
	for _, format := range formats {
		done := cli(page, "check", "--format", format, "-")
		assert.Zero(t, done.status)
		assert.Contains(t, done.stdout, "the export is truncated", format)
		assert.Equal(t, exitFailed, cli(page, "check", "--format", format, "--fail-on", "warning", "-").status)
	}
	assert.Zero(t, cli(string(export), "check", "--fail-on", "warning", "-").status)
}

func TestDoubtsAcrossTracesTripTheGate(t *testing.T) {
	const recordings = "../../testdata/"
	for rule, files := range map[string][]string{
		"join_uncertain": {recordings + "frameworks/langgraph-openinference/cached_anthropic.json"},
		"span_unread":    {recordings + "reported/own_dialect.json", recordings + "corpus/vercel-ai-genai/clean.json"},
	} {
		assert.Zero(t, cli("", append([]string{"check"}, files...)...).status, rule)
		done := cli("", append([]string{"check", "--fail-on", "warning", "--format", "json"}, files...)...)
		assert.Equal(t, 1, done.status, rule)
		assert.Contains(t, done.stdout, "warning "+rule)
		assert.Zero(t, cli("", append([]string{"check", "--fail-on", "warning", "--baseline", write(t, done.stdout)}, files...)...).status, rule)
	}
	assert.Zero(t, cli("", "check", "--fail-on", "warning", recordings+"reported/equal_counts_two_users.json").status)
}
