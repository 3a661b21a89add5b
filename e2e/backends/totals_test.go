package backends

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

var (
	listAll  = flag.Bool("all", false, "list every recording whose total is not exact")
	settings = flag.String("settings", "", "the processor's settings beside action: repair, such as 'usage_rollup: reconcile'")
)

var emitted = treatment{name: "emitted"}

func TestPhoenix(t *testing.T) { measure(t, startPhoenix) }

func TestMLflow(t *testing.T) { measure(t, startMLflow) }

// measure prints the figures of docs/design/backends.md. Repair must help, and make no recording's total worse.
func measure(t *testing.T, start func(*testing.T) backend) {
	t.Parallel()
	b, all := start(t), recordings(t)
	var table, details strings.Builder
	table.WriteString("| Spans | Folder | Exact | Too high | Too low | Worse than emitted | Tokens shown | True tokens |\n|---|---|--:|--:|--:|--:|--:|--:|\n")
	var asEmitted []agenttest.Tokens
	for _, tr := range []treatment{emitted, {"repaired", "action: repair, " + *settings}} {
		p := tr.prepare(t, all)
		shown := p.byRecording(store(t, b, tr.name, p), len(all))
		if tr == emitted {
			asEmitted = shown
			compareExport(t, &details, b, p, all)
		}
		whole, folders, byFolder := &score{}, []string{}, map[string]*score{}
		for i, r := range all {
			if byFolder[r.folder] == nil {
				folders, byFolder[r.folder] = append(folders, r.folder), &score{}
			}
			worse := distance(shown[i], r.want) > distance(asEmitted[i], r.want)
			whole.add(shown[i], r.want, worse)
			byFolder[r.folder].add(shown[i], r.want, worse)
			if worse || *listAll && shown[i] != r.want {
				fmt.Fprintf(&details, "%s, %s: shows %v, as emitted %v, true %v\n", tr.name, r.name, shown[i], asEmitted[i], r.want)
			}
		}
		for _, folder := range folders {
			fmt.Fprintf(&table, "| %s | %s | %s |\n", tr.name, folder, byFolder[folder])
		}
		fmt.Fprintf(&table, "| %s | all | %s |\n", tr.name, whole)
		if tr != emitted {
			assert.Zero(t, whole.worse, "recordings that are worse when %s", tr.name)
			assert.NotEqual(t, asEmitted, shown, "no total changed")
		}
	}
	t.Logf("\n%s\n%s", &table, &details)
}

// store sends each trace as one request, and returns the totals that the backend then shows.
func store(t *testing.T, b backend, project string, p prepared) map[string]agenttest.Tokens {
	byTrace, ids := map[pcommon.TraceID]agenttest.Spans{}, map[pcommon.SpanID]bool{}
	for _, span := range agenttest.SpansOf(p.traces) {
		byTrace[span.TraceID()], ids[span.SpanID()] = append(byTrace[span.TraceID()], span), true
	}
	for _, spans := range byTrace {
		b.send(t, project, spans.Traces())
	}
	totals := b.totals(t, project, len(ids))
	assert.Len(t, totals, len(byTrace), "traces that the backend holds")
	return totals
}

// compareExport checks the backend's own export of the spans. A backend adds
// and loses attributes, so some totals may differ, but no trace may be lost.
func compareExport(t *testing.T, details *strings.Builder, b backend, p prepared, all []recording) {
	byTrace := map[string]agenttest.Tokens{}
	for _, trace := range gjson.GetBytes(cli(t, b.export(t, emitted.name), "check", "--format", "json", "-"), "traces").Array() {
		byTrace[trace.Get("trace_id").Str] = agenttest.Tokens{Input: trace.Get("input_tokens").Int(), Output: trace.Get("output_tokens").Int()}
	}
	assert.Len(t, byTrace, len(p.owners), "traces in the export")
	exact := 0
	for i, got := range p.byRecording(byTrace, len(all)) {
		if got == all[i].want {
			exact++
		} else {
			fmt.Fprintf(details, "export, %s: check gives %v, true %v\n", all[i].name, got, all[i].want)
		}
	}
	fmt.Fprintf(details, "check is exact on the export of %d of %d recordings\n", exact, len(all))
	assert.GreaterOrEqual(t, exact, len(all)*9/10, "recordings that check counts exactly from the export")
}

func distance(a, b agenttest.Tokens) int64 {
	return max(a.Input-b.Input, b.Input-a.Input) + max(a.Output-b.Output, b.Output-a.Output)
}

// score counts recordings, and adds up their input and output tokens.
type score struct {
	exact, high, low, worse int
	shown, want             int64
}

func (s *score) add(shown, want agenttest.Tokens, worse bool) {
	switch {
	case shown == want:
		s.exact++
	case shown.Input+shown.Output > want.Input+want.Output:
		s.high++
	default:
		s.low++
	}
	if worse {
		s.worse++
	}
	s.shown, s.want = s.shown+shown.Input+shown.Output, s.want+want.Input+want.Output
}

func (s *score) String() string {
	return fmt.Sprintf("%d of %d | %d | %d | %d | %d | %d", s.exact, s.exact+s.high+s.low, s.high, s.low, s.worse, s.shown, s.want)
}
