package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

func TestExplainFoldsALargeTraceAroundItsFinding(t *testing.T) {
	b := agenttest.NewBuilder(1)
	root := b.Add(agenttest.Root, "lead", 0, 900_000, agenttest.Agent("lead"))
	for w := range 300 {
		at, id := 1000*w, fmt.Sprint("call_", w)
		worker := b.Add(root, fmt.Sprint("worker ", w), at, at+900, agenttest.Agent("worker"))
		b.Add(worker, "chat", at, at+100, agenttest.Chat(10, 1, agenttest.Request{Name: "fetch", ID: id}))
		tool := b.Add(worker, "fetch", at+200, at+300, agenttest.Tool("fetch", id))
		if w == 250 {
			tool.SetEndTimestamp(b.At(at + 5000))
		}
	}
	input := lines(t, b.Spans)
	out := cli(input, "explain", "-").stdout

	_, emitted, _ := strings.Cut(out, "As emitted\n")
	emitted, _, _ = strings.Cut(emitted, "\n\n")
	var tree []string
	for line := range strings.SplitSeq(emitted, "\n") {
		tree = append(tree, line[strings.LastIndex(line, "|")+len("| 12345678  "):])
	}
	assert.Equal(t, []string{
		"lead",
		"  … 750 spans",
		"  worker 250",
		"    chat  tokens=10/1",
		"    fetch  id=call_250  ! outlives_agent",
		"  … 147 spans",
	}, tree)
	assert.Contains(t, out, "… 299 more calls that succeeded")
	assert.Regexp(t, `2,990/299 +2,990/299  … 299 more spans\n +3,000/300 +3,000/300`, out)

	all := cli(input, "explain", "--all", "-").stdout
	assert.NotContains(t, all, "…")
	assert.Contains(t, all, "worker 123\n")
}
