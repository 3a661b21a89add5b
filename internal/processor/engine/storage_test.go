package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/storetest"
)

func stored(c *Config) { c.Storage = &storetest.ID }

func startOn(t testing.TB, d *storetest.Disk, options ...option) *rig {
	r := newRig(t, append(options, stored)...)
	require.NoError(t, r.p.Start(t.Context(), d))
	return r
}

// crash is a store as a kill would leave it, what had been delivered, and the next step of a script.
type crash struct {
	records   map[string][]byte
	next      int
	delivered agenttest.Spans
}

func TestCrashAtEveryStep(t *testing.T) {
	// Each trace comes in three requests. The last is late, and some are sent twice.
	var requests [3][]agenttest.Spans
	var want agenttest.Tokens
	var all agenttest.Spans
	for n := range uint64(4) {
		run := agenttest.Generate(n+20, agenttest.Options{Faults: true, Echoes: true})
		want.Add(run.Tokens)
		all = append(all, run.Spans...)
		third := len(run.Spans) / 3
		for i, part := range []agenttest.Spans{run.Spans[:third+1], run.Spans[third : 2*third+1], run.Spans[2*third:]} {
			requests[i] = append(requests[i], part)
		}
	}
	script := slices.Concat(requests[0], requests[1], []agenttest.Spans{nil}, requests[2], []agenttest.Spans{nil})
	var acknowledged atomic.Int64
	play := func(r *rig, from int) {
		for i := from; i < len(script); i++ {
			if script[i] == nil {
				r.after(3 * time.Minute)
			} else {
				require.NoError(r.t, r.offer("a", script[i]))
			}
			acknowledged.Store(int64(i + 1))
		}
	}

	var crashes []crash
	synctest.Test(t, func(t *testing.T) {
		d := storetest.NewDisk()
		r := startOn(t, d, repairing, byTenant)
		note := func() { crashes = append(crashes, crash{maps.Clone(d.Records), int(acknowledged.Load()), r.spans()}) }
		d.OnChange = func() {
			if n := len(crashes); n > 0 {
				// The crash may come after a delivery, and before the write that follows it.
				crashes = append(crashes, crash{crashes[n-1].records, crashes[n-1].next, r.spans()})
			}
			note()
		}
		play(r, 0)
		assert.Empty(t, d.Keys("spans/"))
	})
	require.Greater(t, len(crashes), 40)

	for i, c := range crashes {
		bubble(t, strconv.Itoa(i), func(t *testing.T) {
			d := storetest.NewDisk()
			d.Records = maps.Clone(c.records)
			r := startOn(t, d, repairing, byTenant)
			play(r, c.next)
			out := slices.Concat(c.delivered, r.spansOf("a"))
			distinct := out.Distinct()
			assert.Equal(t, all.IDs(), distinct.Emitted().IDs())
			assert.Equal(t, want, distinct.Bill())
			assert.Len(t, slices.Compact(out.Canonical()), len(distinct), "a span that is delivered twice is the same both times")
			assert.Empty(t, d.Keys("spans/"))
			r.assertBalanced()
		})
	}
}

func TestRestartWithStorageCutsNothingShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, spans := storetest.NewDisk(), healthy(1, time.Now())
		before := startOn(t, d)
		before.send(spans[:2])
		before.after(time.Second)
		before.stop()
		assert.Empty(t, before.spans())

		after := startOn(t, d)
		after.send(spans[2:])
		assert.Equal(t, "clean", after.after(time.Minute).Named("agent")[attr.Verdict])

		after.after(2 * time.Hour)
		after.send(healthy(2, time.Now()))
		after.after(time.Minute)
		assert.Len(t, d.Keys("release/"), 1, "histories are deleted after late_span_ttl")
	})
}

func TestDamagedRecordsAreSkippedAndCounted(t *testing.T) {
	// The first trace is delivered, the second and third are judged but not delivered, and the fourth waits.
	for name, test := range map[string]struct {
		prefix          string
		position, spans int
	}{
		"judged spans":        {"spans/", 0, 8},
		"waiting spans":       {"spans/", 2, 8},
		"delivered release":   {"release/", 0, 12},
		"undelivered release": {"release/", 1, 12},
	} {
		bubble(t, name, func(t *testing.T) {
			d := storetest.NewDisk()
			before := startOn(t, d)
			before.send(healthy(1, agenttest.Epoch))
			before.after(time.Minute)
			before.failWith(errUnavailable)
			before.send(slices.Concat(healthy(2, agenttest.Epoch), healthy(3, agenttest.Epoch)))
			before.after(time.Minute)
			before.send(healthy(4, agenttest.Epoch))
			before.stop()

			damaged := d.Keys(test.prefix)[test.position]
			d.Records[damaged][10] ^= 1
			after := startOn(t, d)
			assert.Equal(t, 1, after.metric("storage_faults", "damaged_record"))
			assert.Len(t, after.after(time.Minute), test.spans)
			assert.NotContains(t, d.Keys(test.prefix), damaged)
			after.assertBalanced()
		})
	}
}

func TestFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := storetest.NewDisk()
		r := startOn(t, d)
		r.send(healthy(1, agenttest.Epoch))
		d.SetFull(true)
		err := r.offer("", healthy(2, agenttest.Epoch))
		require.ErrorContains(t, err, "could not be stored")
		assert.False(t, consumererror.IsPermanent(err))

		assert.Len(t, r.after(time.Minute), 4, "what was accepted still leaves")
		assert.Empty(t, d.Keys("spans/"), "and frees its room")
		d.SetFull(false)
		r.send(healthy(2, agenttest.Epoch))
		assert.Len(t, r.after(time.Minute), 8)
		r.assertBalanced()
	})
}

func TestFailedDeletionIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := storetest.NewDisk()
		r := startOn(t, d)
		r.send(healthy(1, agenttest.Epoch))
		d.SetJammed(true)
		assert.Len(t, r.after(time.Minute), 4)
		assert.Len(t, d.Keys("spans/"), 1)
		d.SetFull(true)
		d.SetJammed(false)
		require.Error(t, r.offer("", healthy(2, agenttest.Epoch)))
		assert.Empty(t, d.Keys("spans/"))
	})
}

func TestRefusedRequestIsNotLeftInStorage(t *testing.T) {
	d := storetest.NewDisk()
	r := startOn(t, d, func(c *Config) { c.Window.NonGenAIWait = 0 })
	r.failWith(errUnavailable)
	require.Error(t, r.offer("", slices.Concat(nonGenAI(1), healthy(2, agenttest.Epoch))))
	assert.Empty(t, d.Keys("spans/"))
}

func TestUnusableStorageStopsStartUp(t *testing.T) {
	d := storetest.NewDisk()
	d.Records["version"] = []byte("3")
	for id, message := range map[string]string{
		"disk":   `storage "disk": it holds format version "3", and this release reads versions 1 and 2`,
		"absent": "must be listed under service::extensions",
		"other":  "must be a storage extension",
	} {
		r := newRig(t, func(c *Config) { c.Storage = new(component.MustNewID(id)) })
		require.ErrorContains(t, r.p.Start(t.Context(), d), message)
	}
	assert.Equal(t, []string{"version"}, d.Keys(""))
}

// The file has a delivered trace, a judged one that the backend refused, and half of a third.
// The process is killed after each change that it makes to the store, the first being the migration.
func TestVersion1OpensWholeWhereverItIsKilled(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/released/storage-v1.json")
	require.NoError(t, err)
	crashes := []crash{{}}
	require.NoError(t, json.Unmarshal(text, &crashes[0].records))
	for i := 0; i < len(crashes); i++ {
		bubble(t, strconv.Itoa(i), func(t *testing.T) {
			d, r := storetest.NewDisk(), newRig(t, repairing, byTenant, stored)
			if d.Records = maps.Clone(crashes[i].records); i == 0 {
				d.OnChange = func() { crashes = append(crashes, crash{records: maps.Clone(d.Records), delivered: r.spans()}) }
			}
			require.NoError(t, r.p.Start(t.Context(), d))
			require.NoError(t, r.offer("a", slices.Concat(healthy(1, agenttest.Epoch), healthy(3, agenttest.Epoch)[2:])))
			r.after(time.Minute)
			out := slices.Concat(crashes[i].delivered, r.spansOf("a")).Distinct()
			assert.Equal(t, slices.Concat(healthy(2, agenttest.Epoch), healthy(3, agenttest.Epoch)).IDs(), out.IDs())
			assert.Equal(t, agenttest.Tokens{Input: 600, Output: 60}, out.Bill())
			assert.Empty(t, out.With(attr.Findings))
			assert.Zero(t, r.metric("storage_faults"))
			assert.Equal(t, "2", string(d.Records["version"]))
		})
	}
	assert.Greater(t, len(crashes), 5)
}

func TestUnnotedReleaseIsNotTakenForCopies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, spans := storetest.NewDisk(), healthy(1, agenttest.Epoch)
		before := startOn(t, d)
		before.failWith(errUnavailable)
		before.send(spans[:3])
		d.SetFull(true)
		before.after(3 * time.Minute)
		d.SetFull(false)
		before.send(spans[3:])
		before.after(time.Minute)
		before.stop()

		out := startOn(t, d).after(3 * time.Minute)
		assert.Equal(t, spans.IDs(), out.IDs())
		assert.Equal(t, healthyBill, out.Bill())
	})
}

func TestStoreThatForgotEarlyIsNotTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, spans := storetest.NewDisk(), healthy(0, time.Now())
		before := startOn(t, d, withBuffer(1), func(c *Config) { c.Window.IdleTimeout, c.Window.NonGenAIWait = time.Second, engine.Tick })
		before.send(spans[:3])
		before.after(2 * time.Second)
		first := d.Keys("release/")[0]
		for n := uint64(1); slices.Contains(d.Keys("release/"), first); before.after(2 * engine.Tick) {
			for range 200 {
				before.send(nonGenAI(n))
				n++
			}
		}
		before.stop()

		after := startOn(t, d)
		after.send(spans[3:])
		assert.Equal(t, healthyBill, slices.Concat(before.spans(), after.after(time.Minute)).Bill())
	})
}

func TestDeepAttributeLosesNoSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, spans := storetest.NewDisk(), healthy(1, agenttest.Epoch)
		for _, attributes := range []pcommon.Map{spans[0].Attributes(), spans[0].Origin.Resource.Resource().Attributes(), spans[1].Events().AppendEmpty().Attributes()} {
			for range 200 {
				attributes = attributes.PutEmptyMap("deep")
			}
			attributes.PutStr("bottom", "reached")
		}
		before := startOn(t, d)
		require.NoError(t, before.p.ConsumeTraces(t.Context(), spans.Traces()))
		before.stop()

		out := startOn(t, d).after(time.Minute)
		assert.Equal(t, spans.IDs(), out.IDs())
		assert.Contains(t, fmt.Sprint(out.Named("ask")["deep"]), `"bottom":"reached"`)
	})
}

func TestBatchThatShutdownInterruptsStaysStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := storetest.NewDisk()
		before := startOn(t, d)
		before.answerWith(hang)
		before.send(healthy(1, agenttest.Epoch))
		before.after(time.Minute)
		before.stop()
		assert.Zero(t, before.metric("spans_removed"))
		assert.Equal(t, healthyBill, startOn(t, d).after(time.Minute).Bill())
	})
}

// Version 1 released twelve runs without the first span of each, and repaired them under the second of these overrides.
func TestVersion1HistoriesAreWhole(t *testing.T) {
	text, err := os.ReadFile("../../../testdata/released/storage-v1-histories.json")
	require.NoError(t, err)
	var file struct {
		Billed  agenttest.Tokens
		Records map[string][]byte
	}
	require.NoError(t, json.Unmarshal(text, &file))
	overrides := func(c *Config) {
		c.Overrides = []judge.Override{
			{Conditions: []string{"false"}}, {Conditions: []string{`span.attributes["gen_ai.agent.name"] == "agent0"`}, Action: judge.Repair},
		}
	}
	synctest.Test(t, func(t *testing.T) {
		d := storetest.NewDisk()
		d.Records = file.Records
		migrated, never := startOn(t, d, overrides), start(t, overrides)
		var runs []agenttest.Run
		var want agenttest.Tokens
		for n := range uint64(12) {
			runs = append(runs, agenttest.Generate(n, agenttest.Options{Faults: true, Echoes: true}))
			never.send(runs[n].Spans[1:])
			want.Add(runs[n].Tokens)
		}
		early := len(never.after(3 * time.Minute))
		for _, run := range runs {
			migrated.send(run.Spans)
			never.send(run.Spans)
		}
		out := migrated.after(3 * time.Minute)
		assert.Equal(t, never.spans()[early:].Canonical(), out.Canonical())
		file.Billed.Add(out.Bill())
		assert.Equal(t, want, file.Billed)
	})
}

func TestStartUpKeepsWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := storetest.NewDisk()
		before := startOn(t, d)
		for n := range uint64(3000) {
			before.send(healthy(n, agenttest.Epoch))
		}
		before.after(time.Minute)
		for n := range uint64(20) {
			before.send(agenttest.Generate(n+5000, agenttest.Options{Prompt: func() string { return strings.Repeat("again ", 3000) }}).Spans[:1])
		}
		before.stop()
		assert.Less(t, startOn(t, d, withBuffer(1)).metric("buffer_bytes"), 1<<20*3/4)
	})
}
