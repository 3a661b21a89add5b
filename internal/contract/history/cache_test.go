package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

var (
	now    = time.Unix(1000, 0)
	limits = Limits{TTL: time.Hour, TraceBytes: 2000, NonGenAIBytes: 3000}
	shrunk = History{Parts: 1, GenAI: true, Lost: true, Incomplete: facts.ByMemory}
)

func key(n byte) tenant.Trace { return tenant.Trace{Tenant: tenant.Decode(""), ID: pcommon.TraceID{n}} }

// sized returns a history that takes so many bytes in a cache.
func sized(bytes int, genAI bool) History {
	return History{Facts: make([]byte, bytes-entryOverhead), Parts: 1, GenAI: genAI}
}

func TestHistoryLastsFromTheLatestRelease(t *testing.T) {
	c := NewCache(limits)
	for n := range byte(3) {
		c.Put(key(n+1), sized(1000, true), now)
	}
	c.Put(key(2), sized(500, true), now.Add(time.Minute))
	c.Expire(now.Add(time.Hour))
	assert.Equal(t, 500, c.Bytes())
	assert.Zero(t, c.Get(key(1)))
	c.Expire(now.Add(2 * time.Hour))
	assert.Zero(t, c.Bytes())
	assert.Empty(t, c.entries)
}

func TestNothingIsKeptWithoutAnIDOrATTL(t *testing.T) {
	c, off := NewCache(limits), NewCache(Limits{})
	c.Put(key(0), sized(1000, true), now)
	off.Put(key(1), sized(1000, true), now)
	assert.Zero(t, c.Bytes()+off.Bytes())
}

func TestOneLargeHistoryIsShrunk(t *testing.T) {
	c := NewCache(limits)
	c.Put(key(1), sized(3000, true), now)
	c.Put(key(2), sized(3000, false), now)
	assert.Equal(t, shrunk, c.Get(key(1)))
	assert.Equal(t, History{Parts: 1}, c.Get(key(2)), "spans that billed nothing are no loss")
}

func TestNonGenAIHistoriesHaveALimitOfTheirOwn(t *testing.T) {
	c := NewCache(limits)
	for n := range byte(10) {
		c.Put(key(n+1), sized(1000, false), now)
	}
	assert.Equal(t, 3000, c.Bytes())
	assert.NotZero(t, c.Get(key(10)))
}

func TestShedTakesWhatCostsLeastFirst(t *testing.T) {
	c := NewCache(limits)
	for n := range byte(10) {
		c.Put(key(n+1), sized(1000, n < 9), now)
	}
	c.Shed(9000)
	assert.Zero(t, c.Get(key(10)))
	assert.NotNil(t, c.Get(key(1)).Facts)

	c.Shed(8500)
	assert.Equal(t, shrunk, c.Get(key(1)))
	assert.NotNil(t, c.Get(key(2)).Facts)

	c.Shed(2000)
	assert.LessOrEqual(t, c.Bytes(), 2000)
	assert.Zero(t, c.Get(key(1)))
	assert.NotNil(t, c.Get(key(9)).Facts)
}
