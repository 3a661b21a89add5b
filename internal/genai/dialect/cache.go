package dialect

import "strings"

// cache keeps what has been worked out of a name. The same few come again and again.
type cache[T any] struct {
	all map[string]*cached[T]
	// latest has the last name of each slot. Looking there costs less than hashing the name.
	latest [1024]*cached[T]
}

type cached[T any] struct {
	name  string
	value T
}

// A cache starts afresh when it is full, and passes over names that are too long to be any.
const (
	maxCached     = 4096
	maxCachedName = 128
)

// quickHash looks at three bytes. Names share their beginnings, so those tell least.
func quickHash(name string) uint {
	if name == "" {
		return 0
	}
	return uint(len(name))*67 + uint(name[len(name)-1])*31 + uint(name[len(name)/2])*7 + uint(name[len(name)*3/4])
}

func (c *cache[T]) get(name string) (value T, known bool) {
	slot := &c.latest[quickHash(name)%uint(len(c.latest))]
	if *slot == nil || (*slot).name != name {
		if *slot = c.all[name]; *slot == nil {
			return value, false
		}
	}
	return (*slot).value, true
}

func (c *cache[T]) keep(name string, value T) T {
	if c.all == nil || len(c.all) == maxCached {
		c.all = map[string]*cached[T]{}
	}
	if len(name) <= maxCachedName {
		name = strings.Clone(name)
		c.all[name] = &cached[T]{name, value}
	}
	return value
}
