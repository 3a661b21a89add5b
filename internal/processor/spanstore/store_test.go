package spanstore

import (
	"context"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/storetest"
)

var (
	owner     = tenant.Decode("a")
	processor = component.MustNewID("agent_contract")
	roomy     = Settings{HistoryTTL: time.Hour, HistoryBytes: 1 << 20}
)

// recovered is what a store gave back.
type recovered struct {
	*Store
	whole               bool
	histories, repeated []*Release
	held, skipped       []string
}

func open(t *testing.T, d *storetest.Disk, settings Settings) *recovered {
	s, err := Open(t.Context(), d, processor, settings)
	require.NoError(t, err)
	r := &recovered{Store: s}
	r.whole, err = s.Recover(t.Context(), Restorer{
		History: func(release *Release) { r.histories = append(r.histories, release) },
		Repeat:  func(release *Release, _ map[pcommon.TraceID][]pack.Part) { r.repeated = append(r.repeated, release) },
		Hold:    func(_ tenant.ID, part pack.Part) { r.held = append(r.held, string(part.Open(nil))) },
		Skip:    func(key string) { r.skipped = append(r.skipped, key) },
	})
	require.NoError(t, err)
	return r
}

// put stores one part, and returns its release with every field set.
func (r *recovered) put(t *testing.T, id byte, content string) *Release {
	parts := []pack.Part{{ID: pcommon.TraceID{id}, Chunk: pack.Packed([]byte(content))}}
	require.NoError(t, r.Put(t.Context(), owner, parts))
	return &Release{Tenant: owner, At: time.Unix(0, time.Now().UnixNano()), Traces: []Trace{{
		ID: parts[0].ID, Serials: []uint64{parts[0].Serial}, Early: facts.ByMaxAge, Divided: facts.ByRebalance,
		Before: history.History{Parts: 1}, After: history.History{Facts: []byte(content), Parts: 2, Incomplete: facts.ByMemory, GenAI: true, Lost: true},
	}}}
}

func TestSpansAreStoredCompressed(t *testing.T) {
	prompt := strings.Repeat("You are a helpful assistant. ", 1000)
	record := new(partEncoder).encode(owner, &pack.Part{Chunk: pack.Packed([]byte(prompt))})
	assert.Less(t, len(record), len(prompt)/10)
	_, part, err := decodePart(record)
	require.NoError(t, err)
	assert.Equal(t, prompt, string(part.Open(nil)))
}

func TestEachStageComesBack(t *testing.T) {
	d := storetest.NewDisk()
	before := open(t, d, roomy)
	assert.False(t, before.whole, "a new store knows nothing of earlier runs")
	delivered, judged := before.put(t, 1, "delivered"), before.put(t, 2, "judged")
	before.put(t, 3, "waiting")
	require.NoError(t, before.Journal(t.Context(), delivered))
	require.NoError(t, before.Journal(t.Context(), judged))
	require.NoError(t, before.Finish(t.Context(), delivered))

	after := open(t, d, roomy)
	assert.True(t, after.whole)
	assert.Len(t, after.histories, 2)
	assert.Equal(t, []*Release{judged}, after.repeated)
	assert.Equal(t, []string{"waiting"}, after.held)
	assert.Greater(t, after.put(t, 4, "new").Traces[0].Serials[0], judged.serial)
}

func TestStoredHistoryIsBounded(t *testing.T) {
	d, small := storetest.NewDisk(), Settings{HistoryTTL: time.Hour, HistoryBytes: 300}
	s := open(t, d, small)
	for id := range byte(20) {
		release := s.put(t, id, "spans")
		require.NoError(t, s.Journal(t.Context(), release))
		release.Trim()
		assert.Nil(t, release.Traces, "a release that waits for delivery keeps no history in memory")
		require.NoError(t, s.Finish(t.Context(), release))
	}
	assert.Less(t, len(d.Keys(releasePrefix)), 5)
	assert.False(t, open(t, d, small).whole)
}

// extend delivers a release that adds a block to the history, and returns the history after it.
func (r *recovered) extend(t *testing.T, before history.History, block string) history.History {
	release := r.put(t, 1, "recent;")
	trace := &release.Traces[0]
	trace.Before, trace.After.Blocks = before, history.NewBlock(before.Blocks, []byte(block))
	_ = r.Journal(t.Context(), release) // Finish tries again.
	require.NoError(t, r.Finish(t.Context(), release))
	return trace.After
}

func (r *recovered) lastHistory() history.History {
	return r.histories[len(r.histories)-1].Traces[0].After
}

func TestBlocksLastAsLongAsTheLastReleaseThatNamesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := storetest.NewDisk()
		s := open(t, d, roomy)
		var h history.History
		for _, block := range []string{"a", "b", "c", "d"} {
			time.Sleep(40 * time.Minute)
			h = s.extend(t, h, block)
		}
		assert.Len(t, d.Keys(releasePrefix), 2)
		assert.Len(t, d.Keys(blockPrefix), 4)

		time.Sleep(40 * time.Minute)
		d.Records[key(blockPrefix, 1<<40)] = encodeBlock(h.Blocks)
		s = open(t, d, roomy)
		assert.True(t, s.whole)
		assert.Equal(t, "abcdrecent;", string(s.lastHistory().Joined().Facts))
		h = s.extend(t, s.lastHistory(), "e")
		assert.Len(t, d.Keys(blockPrefix), 5, "none is written again, and one that nothing names is deleted")

		time.Sleep(2 * time.Hour)
		require.NoError(t, s.Finish(t.Context(), s.put(t, 2, "other")))
		assert.Empty(t, d.Keys(blockPrefix))
		s.extend(t, h, "f")
		assert.Equal(t, "abcdefrecent;", string(open(t, d, roomy).lastHistory().Joined().Facts), "what memory still has is stored anew")
	})
}

func TestBlockThatCouldNotBeWrittenIsWrittenWithTheNext(t *testing.T) {
	d := storetest.NewDisk()
	s := open(t, d, roomy)
	release := s.put(t, 1, "recent;")
	release.Traces[0].After.Blocks = history.NewBlock(nil, []byte("a"))
	d.SetFull(true)
	require.Error(t, s.Journal(t.Context(), release))
	d.SetFull(false)
	s.extend(t, release.Traces[0].After, "b")
	assert.Equal(t, "abrecent;", string(open(t, d, roomy).histories[0].Traces[0].After.Joined().Facts))
}

func TestDamagedBlockLosesItsHistory(t *testing.T) {
	d := storetest.NewDisk()
	s := open(t, d, roomy)
	s.extend(t, s.extend(t, history.History{}, "a"), "b")
	first := d.Keys(blockPrefix)[0]
	d.Records[first][1] ^= 1
	s = open(t, d, roomy)
	assert.Equal(t, []string{first}, s.skipped)
	assert.False(t, s.whole)
	assert.Zero(t, s.lastHistory().Len())
	assert.Empty(t, d.Keys(blockPrefix))
}

func TestFieldsOfALaterReleaseArePassedOver(t *testing.T) {
	release := open(t, storetest.NewDisk(), roomy).put(t, 1, "spans")
	m, err := verify(encodeRelease(release), checksumSeed)
	require.NoError(t, err)
	decoded, err := decodeRelease(m.number(900, 7).bytes(901, []byte("new")).withChecksum(), nil)
	require.NoError(t, err)
	assert.Equal(t, release, decoded)
}

func TestDamagedRecordIsSkipped(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"flipped bit": func(record []byte) []byte { record[3] ^= 1; return record },
		"cut short":   func(record []byte) []byte { return record[:len(record)/2] },
		"empty":       func([]byte) []byte { return []byte{} },
		"bad length":  func([]byte) []byte { return message{0x1a, 0x7f}.withChecksum() },
	} {
		d := storetest.NewDisk()
		before := open(t, d, roomy)
		before.put(t, 1, "first")
		before.put(t, 2, "second")
		first := d.Keys(spansPrefix)[0]
		d.Records[first] = damage(d.Records[first])
		after := open(t, d, roomy)
		assert.Equal(t, []string{first}, after.skipped, name)
		assert.Equal(t, []string{"second"}, after.held, name)
		assert.False(t, after.whole, name)
	}
}

// brokenDisk panics as bbolt does on a damaged page.
type brokenDisk struct{ *storetest.Disk }

func (d brokenDisk) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return d, nil
}

func (brokenDisk) Walk(context.Context, storage.WalkFunc) error { panic("a prompt") }

func TestDamagedDatabaseIsAnErrorAndStaysAsItIs(t *testing.T) {
	d := storetest.NewDisk()
	d.Records[versionKey] = []byte(version1)
	before := maps.Clone(d.Records)
	_, err := Open(t.Context(), brokenDisk{d}, processor, roomy)
	require.ErrorIs(t, err, ErrDamaged)
	require.ErrorContains(t, err, `"agent_contract"`)
	assert.NotContains(t, err.Error(), "a prompt")
	assert.Equal(t, before, d.Records)
}

func FuzzRecords(f *testing.F) {
	f.Add([]byte(message{}.bytes(releaseTrace, message{}.bytes(traceAfter, message{}.bytes(historyFacts, []byte{1})))))
	f.Add(append([]byte{0, 0, 1, 0, 0, 0, 1, 40, 1, 0xff, 0x07}, make([]byte, 60)...))
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = decodeBlock(9, message(content).withChecksum())
		_, _, _ = decodePart(message(content).withChecksum())
		if release, err := decodeRelease(message(content).withChecksum(), nil); err == nil {
			again, err := decodeRelease(encodeRelease(release), nil)
			require.NoError(t, err)
			require.Len(t, again.Traces, len(release.Traces))
		}
		r := readerV1{rest: content}
		if h := r.history([]uint32{1}); r.err == nil {
			_, err := facts.Decode(nil, h.Facts)
			require.NoError(t, err)
		}
	})
}
