package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

var machinePath = regexp.MustCompile(`/(home|root|Users|work|tmp|usr)/|site-packages`)

func TestEachScenarioHasARecordingWhoseLabelsAreTrue(t *testing.T) {
	setups, err := catalog.Setups()
	require.NoError(t, err)
	var expected []string
	for _, setup := range setups {
		scenarios, err := scenariosOf(setup)
		require.NoError(t, err)
		for _, s := range scenarios {
			stem := harness.Path("testdata", "frameworks", setup.Name, s.name)
			expected = append(expected, stem+".json", stem+".expect.json")
			spans, err := os.ReadFile(stem + ".json")
			require.NoError(t, err)
			assert.Empty(t, string(machinePath.Find(spans)), stem)

			e, err := catalog.ReadExpectation(stem + ".expect.json")
			require.NoError(t, err)
			for label, truth := range map[*int64]int64{
				e.Input: e.Truth.Input, e.Output: e.Truth.Output,
				e.CacheRead: e.Truth.CacheRead, e.CacheWrite: e.Truth.CacheWrite, e.Reasoning: e.Truth.Reasoning,
			} {
				if label != nil {
					assert.Equal(t, truth, *label, stem)
				}
			}
		}
	}
	found, err := filepath.Glob(harness.Path("testdata", "frameworks", "*", "*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, expected, found)
}

func TestScrub(t *testing.T) {
	td := ptrace.NewTraces()
	resource := td.ResourceSpans().AppendEmpty()
	require.NoError(t, resource.Resource().Attributes().FromRaw(map[string]any{"host.name": "h", "service.name": "s"}))
	span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.Status().SetMessage("Traceback:\n  File \"/home/me/a.py\", line 1\n    run()\nLookupError")
	event := span.Events().AppendEmpty().Attributes()
	require.NoError(t, event.FromRaw(map[string]any{"exception.stacktrace": "x", "texts": []any{"at /opt/lib/tasks.py:5", "in /home/me/db"}}))

	scrub(td, "/home/me")

	assert.Equal(t, map[string]any{"service.name": "s"}, resource.Resource().Attributes().AsRaw())
	assert.Equal(t, "Traceback:\nLookupError", span.Status().Message())
	assert.Equal(t, map[string]any{"texts": []any{"at tasks.py:5", "in …/db"}}, event.AsRaw())
}
