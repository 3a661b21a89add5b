package engine_test

import (
	"context"
	"maps"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/storetest"
)

// assignment hands over one partition's records as the Kafka receiver does.
type assignment struct {
	r                 *rig
	ctx               context.Context
	revoke            context.CancelFunc
	partition, offset int
	from              net.Addr
}

func (r *rig) assign(partition, offset int) *assignment {
	ctx, revoke := context.WithCancel(r.t.Context())
	return &assignment{r: r, ctx: ctx, revoke: revoke, partition: partition, offset: offset}
}

func (a *assignment) send(spans agenttest.Spans) *assignment {
	metadata := client.NewMetadata(map[string][]string{
		"kafka.topic": {"otlp_spans"}, "kafka.partition": {strconv.Itoa(a.partition)}, "kafka.offset": {strconv.Itoa(a.offset)},
	})
	require.NoError(a.r.t, a.r.p.ConsumeTraces(client.NewContext(a.ctx, client.Info{Addr: a.from, Metadata: metadata}), spans.Traces()))
	a.offset++
	return a
}

func dropping(c *Config) { c.Action = judge.Drop }

// withoutTool returns a run that has just ended, less its tool's span. Taken for whole, it has an error.
func withoutTool(lag time.Duration) agenttest.Spans {
	spans := healthy(1, time.Now().Add(-lag-time.Second))
	return agenttest.Spans{spans[0], spans[2], spans[3]}
}

// otherTraffic returns a record of another trace that has just ended.
func otherTraffic(lag time.Duration) agenttest.Spans {
	b := agenttest.NewBuilder(99)
	b.Origin = time.Now().Add(-lag)
	b.Add(agenttest.Root, "GET", 0, 0, nil)
	return b.Spans
}

func assertNotBlamed(t *testing.T, r *rig) {
	t.Helper()
	out := r.after(5 * time.Minute)
	assert.Equal(t, attr.HistoryLost, out.Named("agent")[attr.History])
	assert.Equal(t, "undecided", out.Named("agent")[attr.Verdict])
	assert.Empty(t, out.Findings("error"))
	assert.Zero(t, r.metric("spans_removed"))
}

func assertDropped(t *testing.T, r *rig) {
	t.Helper()
	r.after(5 * time.Minute)
	assert.Equal(t, 3, r.metric("spans_removed"))
}

func TestTraceThatKafkaMayHaveDividedIsNotBlamed(t *testing.T) {
	for name, divide := range map[string]func(r *rig, had *assignment, lag time.Duration){
		"taken over":      func(r *rig, _ *assignment, lag time.Duration) { r.assign(1, 70).send(withoutTool(lag)) },
		"added partition": func(r *rig, _ *assignment, lag time.Duration) { r.assign(1, 0).send(withoutTool(lag)) },
		"taken away":      func(_ *rig, had *assignment, lag time.Duration) { had.send(withoutTool(lag)).revoke() },
		"away and back": func(r *rig, had *assignment, lag time.Duration) {
			had.revoke()
			time.Sleep(time.Hour)
			r.assign(0, had.offset+1).send(withoutTool(lag))
		},
		"away and back after part has left": func(r *rig, had *assignment, lag time.Duration) {
			spans := withoutTool(lag)
			spans[2].SetEndTimestamp(spans[2].EndTimestamp() + pcommon.Timestamp(3*time.Minute))
			had.send(spans[:1])
			time.Sleep(3 * time.Minute)
			had.revoke()
			r.assign(0, had.offset+1).send(spans[1:])
		},
		"moved here by added partitions": func(r *rig, had *assignment, lag time.Duration) {
			had.revoke()
			had = r.assign(0, had.offset).send(otherTraffic(lag))
			// The producer learns of them later, and we read the trace later still.
			time.Sleep(5*time.Second + lag)
			had.send(withoutTool(lag))
		},
	} {
		for _, lag := range []time.Duration{0, time.Hour} {
			bubble(t, name+" with lag "+lag.String(), func(t *testing.T) {
				r := start(t, dropping)
				had := r.assign(0, 0).send(otherTraffic(lag))
				time.Sleep(3 * time.Hour)
				divide(r, had, lag)
				assertNotBlamed(t, r)
			})
		}
	}
}

func TestFaultIsFoundWhenNothingMoves(t *testing.T) {
	for name, send := range map[string]func(r *rig){
		"new topic": func(r *rig) { r.assign(0, 0).send(withoutTool(0)) },
		"quiet partition": func(r *rig) {
			a := r.assign(0, 0).send(otherTraffic(0))
			time.Sleep(time.Hour)
			a.send(withoutTool(0))
		},
		"jump within an assignment": func(r *rig) {
			a := r.assign(0, 0).send(otherTraffic(0))
			a.offset += 10
			a.send(withoutTool(0))
		},
		"begun after a rebalance": func(r *rig) {
			r.assign(0, 0).send(otherTraffic(0)).revoke()
			a := r.assign(0, 50).send(otherTraffic(0))
			time.Sleep(12 * time.Second)
			a.send(withoutTool(0))
		},
		"backlog well after a takeover": func(r *rig) { r.assign(0, 50).send(otherTraffic(time.Hour)).send(withoutTool(30 * time.Minute)) },
		"headers of a client": func(r *rig) {
			a := r.assign(0, 50)
			a.from = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
			a.send(withoutTool(0)).revoke()
		},
	} {
		bubble(t, name, func(t *testing.T) {
			r := start(t, dropping)
			time.Sleep(2 * time.Second)
			send(r)
			assertDropped(t, r)
		})
	}
}

func TestRestartBehindKafka(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(r *rig)
		check         func(*testing.T, *rig)
	}{
		"keeps its partition":     {nil, func(r *rig) { r.assign(0, 1).send(otherTraffic(0)) }, assertDropped},
		"reads some again":        {nil, func(r *rig) { r.assign(0, 0).send(otherTraffic(0)) }, assertDropped},
		"another has read on":     {nil, func(r *rig) { r.assign(0, 2).send(otherTraffic(0)) }, assertNotBlamed},
		"never gets it back":      {nil, func(*rig) {}, assertNotBlamed},
		"just after the takeover": {func(r *rig) { r.assign(1, 9).send(otherTraffic(0)) }, func(r *rig) { r.assign(0, 1).send(otherTraffic(0)); r.assign(1, 10).send(otherTraffic(0)) }, assertNotBlamed},
	} {
		for _, how := range []string{"killed", "stopped"} {
			bubble(t, how+" and "+name, func(t *testing.T) {
				disk := storetest.NewDisk()
				r := startOn(t, disk, dropping)
				time.Sleep(2 * time.Second)
				a := r.assign(0, 0).send(withoutTool(0))
				if c.before != nil {
					c.before(r)
				}
				killed := storetest.NewDisk()
				maps.Copy(killed.Records, disk.Records)
				a.revoke()
				time.Sleep(300 * time.Millisecond)
				if r.stop(); how == "killed" {
					disk = killed
				}
				r = startOn(t, disk, dropping)
				time.Sleep(5 * time.Second)
				c.after(r)
				c.check(t, r)
			})
		}
	}
}

func TestDrainOnShutdownLeavesNothingStored(t *testing.T) {
	bubble(t, "waiting trace", func(t *testing.T) {
		disk := storetest.NewDisk()
		r := startOn(t, disk, dropping, func(c *Config) { c.DrainOnShutdown = true })
		time.Sleep(2 * time.Second)
		r.send(withoutTool(0))
		r.stop()
		assert.Len(t, r.spans(), 3)
		assert.Equal(t, "shutdown", r.spans().Named("agent")[attr.Incomplete])
		assert.Equal(t, attr.HistoryLost, r.spans().Named("agent")[attr.History])
		assert.Empty(t, disk.Keys("spans/"))
	})
}
