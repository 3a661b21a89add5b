package agenttest

import "runtime"

// LiveHeap returns the bytes that are in use.
func LiveHeap() int {
	var stats runtime.MemStats
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Retained returns the memory that the result of some work keeps in use. No other test may run meanwhile.
func Retained[T any](work func() *T) int {
	before := LiveHeap()
	kept := work()
	defer runtime.KeepAlive(kept)
	return LiveHeap() - before
}
