package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
)

func TestReconcile(t *testing.T) {
	traces := write(t, lines(t, ledgertest.Run(1, ledgertest.Day(time.November, 3), "a", nil)))
	report := func(input int) string {
		return write(t, fmt.Sprintf(`{"object": "page", "has_more": false, "data": [{"object": "bucket", "start_time": 1762128000, "end_time": 1762214400, "results": [
{"object": "organization.usage.completions.result", "model": "model-1", "input_tokens": %d, "output_tokens": 10, "num_model_requests": 1}]}]}`, input))
	}
	succeed(t, "reconcile", "--report", report(100), traces)
	succeed(t, "reconcile", "--report", report(104), "--tolerance", "5%", traces)
	for format, gap := range map[string]string{"text": "2025-11-03  openai model-1: 20 ", "csv": "input_tokens,100,120,20", "json": `"gap": "20"`} {
		done := cli("", "reconcile", "--report", report(120), "--format", format, traces)
		assert.Equal(t, exitFailed, done.status, done.stderr)
		assert.Regexp(t, gap, done.stdout)
	}
	assertRefused(t, "needs --report", "reconcile", traces)
	assertRefused(t, "--tolerance", "reconcile", "--report", report(100), "--tolerance", "some", traces)
	assertRefused(t, "OpenRouter", "reconcile", "--report", traces, traces)
}
