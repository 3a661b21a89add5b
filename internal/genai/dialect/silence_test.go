package dialect_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

// wrongInSilence says how the bill or the audit of some spans is wrong, unless that answer has a doubt.
func wrongInSilence(t *testing.T, policy *judge.Policy, recording *agenttest.Recording, spans agenttest.Spans) error {
	set, err := source.Open(recording.Sources()[1:], source.NewFiles(policy, nil), tracefile.Options{})
	require.NoError(t, err)
	set.Files.AddTraces(spans.Traces())
	reader, want := settle.NewReader(set, nil), recording.Joined()

	bill := ledgertest.Bill(t, reader, "")
	isWrong := func(want *int64, got int64) bool { return want != nil && *want != got }
	if len(bill.Doubts) == 0 && (isWrong(want.InputTokens, bill.Total.InputTokens) || isWrong(want.OutputTokens, bill.Total.OutputTokens)) {
		return fmt.Errorf("the bill has %d/%d tokens", bill.Total.InputTokens, bill.Total.OutputTokens)
	}
	calls, caveats := ledgertest.Calls(t, reader, "")
	var listed []map[string]any
	for _, c := range calls {
		if slices.Contains([]string{"unknown", "unresolved", "expired"}, c.Outcome) {
			return nil
		}
		text, err := json.Marshal(c)
		require.NoError(t, err)
		listed = append(listed, gjson.ParseBytes(text).Value().(map[string]any))
	}
	if len(caveats.Doubts) > 0 {
		return nil
	}
	// A name, an id or a decider that is not read is empty, and misleads no one.
	audit := agenttest.Recording{CallCount: want.CallCount, Succeeded: want.Succeeded}
	for _, fields := range want.Calls {
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(name string, _ any) bool { return name != "outcome" && name != "failed" })
		audit.Calls = append(audit.Calls, fields)
	}
	return audit.WrongCalls(listed)
}

func defaultPolicy(t *testing.T) *judge.Policy {
	policy, err := judge.Compile(judge.DefaultSettings())
	require.NoError(t, err)
	return policy
}

func recordingsIn(t *testing.T, folder string) map[*agenttest.Recording]agenttest.Spans {
	all, err := agenttest.Recordings(folder)
	require.NoError(t, err)
	read := map[*agenttest.Recording]agenttest.Spans{}
	for _, recording := range slices.DeleteFunc(all, func(r agenttest.Recording) bool { return r.Config != nil }) {
		read[&recording], err = agenttest.Read(recording.Path)
		require.NoError(t, err)
	}
	require.NotEmpty(t, read)
	return read
}

func TestFrameworksWithNoDialectAreRightOrInDoubt(t *testing.T) {
	for recording, spans := range recordingsIn(t, "testdata/unknown") {
		assert.NoError(t, wrongInSilence(t, defaultPolicy(t), recording, spans), recording.Path)
	}
}

var (
	// standard keys belong to the semantic conventions, and plain ones begin with no vendor's name.
	standard = regexp.MustCompile(`^(gen_ai|agent_contract|error|exception|http|url|server|rpc|db|mcp|jsonrpc|network|session|user|code|otel)\.`)
	plain    = regexp.MustCompile(`^(llm|input|output|tool|tool_call|agent|metadata|embedding|graph|usage|response)\.|^[^.]*$`)
)

// hide gives the spans another scope, and their vendor's keys another prefix.
func hide(spans agenttest.Spans) agenttest.Spans {
	rename := func(attributes pcommon.Map) {
		renamed := pcommon.NewMap()
		for name, value := range attributes.All() {
			if _, rest, _ := strings.Cut(name, "."); !standard.MatchString(name) && !plain.MatchString(name) {
				name = "acme." + rest
			} else if !standard.MatchString(name) {
				name = "acme." + name
			}
			value.CopyTo(renamed.PutEmpty(name))
		}
		renamed.CopyTo(attributes)
	}
	td := spans.Traces()
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			scope.Scope().SetName(fmt.Sprintf("acme.%x", facts.Digest(scope.Scope().Name())))
			for _, span := range scope.Spans().All() {
				rename(span.Attributes())
				for _, event := range span.Events().All() {
					rename(event.Attributes())
				}
			}
		}
	}
	return agenttest.SpansOf(td)
}

func TestFewRecordingsAreWrongInSilenceWithTheirEmitterHidden(t *testing.T) {
	policy, recordings := defaultPolicy(t), recordingsIn(t, "../../../testdata")
	var wrong []string
	for recording, spans := range recordings {
		if err := wrongInSilence(t, policy, recording, hide(spans)); err != nil {
			wrong = append(wrong, fmt.Sprint(strings.TrimPrefix(recording.Path, "../../../testdata/"), ": ", err))
		}
	}
	slices.Sort(wrong)
	share := float64(len(wrong)) / float64(len(recordings))
	t.Logf("%d of %d recordings (%.1f%%) are wrong in silence:\n%s", len(wrong), len(recordings), 100*share, strings.Join(wrong, "\n"))
	// Most of the rest state counts that only knowing the emitter shows to be wrong: input without its cache, or a running total.
	assert.Less(t, share, 0.035)
}
