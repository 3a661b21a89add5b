package pipeline

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

const prompt = "a confidential prompt"

// fill starts the gateway example, sends it runs with prompts, and returns the processor's database file.
func fill(t *testing.T, configs ...string) (*harness.Collector, string) {
	c := harness.Run(t, harness.Setup{Example: "gateway", Configs: configs, Env: harness.Serve(t, new(harness.Sink).Add).Env()})
	sender := harness.Dial(t, c)
	for n := range uint64(50) {
		run := agenttest.Generate(n, agenttest.Options{Prompt: func() string { return prompt }})
		require.NoError(t, sender.Send(t.Context(), run.Spans.Traces()))
	}
	return c, filepath.Join(c.Dir, "storage", "processor_agent_contract_")
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func TestRestartClearsDeliveredPromptsFromTheDatabase(t *testing.T) {
	t.Parallel()
	c, path := fill(t, harness.Quick)
	c.Drain(t)
	require.NoError(t, c.Stop())
	require.Contains(t, string(read(t, path)), prompt, "they stay in free pages until then")
	require.NoError(t, c.Start())
	assert.False(t, bytes.Contains(read(t, path), []byte(prompt)))
}

func TestDamagedDatabaseStopsStartUpWithAMessage(t *testing.T) {
	t.Parallel()
	c, path := fill(t, harness.Settings("window: {grace_period: 1m}"), "extensions: {file_storage: {compaction: {on_start: false}}}")
	require.NoError(t, c.Stop())
	// A bbolt page has its number in 8 bytes and its type in 2. From byte 16 each record has 16 more, which end with its length.
	const leaf, firstLength = 2, 28
	content, size := read(t, path), os.Getpagesize()
	for at := 0; at < len(content); at += size {
		page := content[at:][:size]
		if binary.LittleEndian.Uint64(page) == uint64(at/size) && page[8] == leaf && bytes.Contains(page, []byte("spans/")) {
			binary.LittleEndian.PutUint32(page[firstLength:], 1<<28)
		}
	}
	require.NoError(t, os.WriteFile(path, content, 0o600))

	require.Error(t, c.Start())
	assert.Contains(t, c.Log(), `storage "file_storage": its database is damaged`)
	assert.NotRegexp(t, `(?m)^(panic|fatal error): `, c.Log())
	assert.Equal(t, bytes.Count(content, []byte(prompt)), bytes.Count(read(t, path), []byte(prompt)))
}

func TestSpansThatWaitInAStoreOfVersion2AreDelivered(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "storage"), 0o700))
	harness.WriteFile(t, dir, "storage/processor_agent_contract_", string(read(t, harness.Path("testdata", "released", "storage-v2.bbolt"))))
	var sink harness.Sink
	// One team is only in the history of a trace, which must not have expired.
	c := harness.Run(t, harness.Setup{Example: "gateway", Dir: dir, Configs: []string{harness.Quick, harness.Settings("window: {late_span_ttl: 876000h}")}, Env: harness.Serve(t, sink.Add).Env()})
	assert.Zero(t, c.Drain(t).Ours("storage_faults"))
	assert.Len(t, sink.Spans().Emitted(), 8)
	for _, team := range []string{"payments", "support"} {
		assert.Equal(t, agenttest.Tokens{Input: 312, Output: 24}, harness.Bill(t, "--where", "team="+team, c.Database()).Tokens())
	}
}
