package settle

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Opener gives a server readers of the same sources. Trace files are read again when a new dimension is asked about,
// since only the attributes that were asked for are kept of them. It is safe for concurrent use.
type Opener struct {
	open   func(dimensions []string) (*Reader, error)
	always []string

	current atomic.Pointer[opened]
	// opening lets one caller at a time read the files, while others go on with the reader that there is.
	opening sync.Mutex
}

type opened struct {
	*Reader
	dimensions []string
}

// maxAskedDimensions bounds those that are kept. Past it, the earlier ones go.
const maxAskedDimensions = 32

// NewOpener opens the sources with the dimensions that are always needed.
func NewOpener(always []string, open func(dimensions []string) (*Reader, error)) (*Opener, error) {
	o := &Opener{open: open, always: always}
	reader, err := open(always)
	o.current.Store(&opened{reader, always})
	return o, err
}

func (o *opened) knows(dimensions []string) bool {
	return len(o.sources.Files.Records()) == 0 || !slices.ContainsFunc(dimensions, func(name string) bool { return !slices.Contains(o.dimensions, name) })
}

// Open returns a reader that knows at least these dimensions.
func (o *Opener) Open(dimensions []string) (*Reader, error) {
	if current := o.current.Load(); current.knows(dimensions) {
		return current.Reader, nil
	}
	o.opening.Lock()
	defer o.opening.Unlock()
	current := o.current.Load()
	if current.knows(dimensions) {
		return current.Reader, nil
	}
	all := slices.Concat(current.dimensions, dimensions)
	if len(all) > len(o.always)+maxAskedDimensions {
		all = slices.Concat(o.always, dimensions)
	}
	reader, err := o.open(all)
	if err == nil {
		o.current.Store(&opened{reader, all})
	}
	return reader, err
}
