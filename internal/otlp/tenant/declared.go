package tenant

import (
	"slices"
	"sync"
)

// A connector cannot read a processor's settings, and logs reach it without passing the processor.
// So each processor declares here the keys that the ledger must keep too. A collector
// creates all its components before it starts any, so a connector sees them all when it starts.

// Declaration is what one processor keeps.
type Declaration struct {
	MetadataKeys Keys
	Inherit      []string
}

var declared struct {
	sync.Mutex
	all []*Declaration
}

// Declare notes a processor's keys until the returned function is called.
func Declare(d Declaration) (withdraw func()) {
	declared.Lock()
	defer declared.Unlock()
	declared.all = append(declared.all, &d)
	return func() {
		declared.Lock()
		defer declared.Unlock()
		declared.all = slices.DeleteFunc(declared.all, func(other *Declaration) bool { return other == &d })
	}
}

// Declared returns the keys of all the collector's processors together, and whether it has any.
func Declared() (all Declaration, found bool) {
	declared.Lock()
	defer declared.Unlock()
	for _, d := range declared.all {
		all.MetadataKeys = append(all.MetadataKeys, d.MetadataKeys...)
		all.Inherit = append(all.Inherit, d.Inherit...)
	}
	slices.Sort(all.MetadataKeys)
	all.MetadataKeys = slices.Compact(all.MetadataKeys)
	return all, len(declared.all) > 0
}
