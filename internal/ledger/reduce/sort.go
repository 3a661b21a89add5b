package reduce

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"

	"github.com/lanrat/extsort"
	"golang.org/x/sync/errgroup"
)

// sortedInMemory is how many items are sorted at a time. More go through a temporary file.
const sortedInMemory = 16_000

// sorted visits what fill adds, in order, and a repeat only once. fill runs in a goroutine of its own, and may add from several.
func sorted(ctx context.Context, fill func(ctx context.Context, add func(string)) error, visit func(string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	in := make(chan string, 1024)
	// Left to itself, the sorter prefers /var/tmp even to TMPDIR.
	sorter, out, failure := extsort.Strings(in, &extsort.Config{ChunkSize: sortedInMemory, NumWorkers: 1, SortedChanBuffSize: 1024, TempFilesDir: os.Getenv("TMPDIR")})
	group.Go(func() error {
		err := fill(ctx, func(item string) {
			select {
			case in <- item:
			case <-ctx.Done():
			}
		})
		if err == nil {
			close(in) // After an error, the context ends the sort.
		}
		return err
	})
	group.Go(func() error {
		sorter.Sort(ctx)
		last := ""
		for item := range out {
			if item == last {
				continue
			}
			if last = item; ctx.Err() != nil {
				return ctx.Err()
			}
			if err := visit(item); err != nil {
				return err
			}
		}
		if err := <-failure; err != nil {
			return fmt.Errorf("cannot sort the records in a temporary file, whose directory TMPDIR can name: %w", err)
		}
		return nil
	})
	return group.Wait()
}

// codec writes the fields of an item, or reads them back. Items sort by the fields that are written first.
type codec struct {
	written []byte
	unread  string
	reading bool
}

func reading(item string) *codec { return &codec{unread: item, reading: true} }

// take returns what has been written, and starts afresh.
func (c *codec) take() string {
	item := string(c.written)
	c.written = c.written[:0]
	return item
}

// bytes is for a field of fixed length.
func (c *codec) bytes(field []byte) {
	if c.reading {
		c.unread = c.unread[copy(field, c.unread):]
	} else {
		c.written = append(c.written, field...)
	}
}

// ordered is for a number that items are sorted by.
func ordered[T ~uint64](c *codec, field *T) {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], uint64(*field))
	c.bytes(raw[:])
	*field = T(binary.BigEndian.Uint64(raw[:]))
}

func number[T ~uint8 | ~uint32 | ~uint64 | ~int | ~int64](c *codec, field *T) {
	if !c.reading {
		c.written = binary.AppendUvarint(c.written, uint64(*field))
		return
	}
	*field = T(c.uvarint())
}

// uvarint is binary.Uvarint for a string.
func (c *codec) uvarint() (value uint64) {
	for i := 0; ; i++ {
		b := c.unread[i]
		if value |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			c.unread = c.unread[i+1:]
			return value
		}
	}
}

func (c *codec) flags(fields ...*bool) {
	bits := 0
	for i, field := range fields {
		if *field {
			bits |= 1 << i
		}
	}
	number(c, &bits)
	for i, field := range fields {
		*field = bits&(1<<i) != 0
	}
}

func (c *codec) texts(fields ...*string) {
	for _, field := range fields {
		if c.reading {
			size := c.uvarint()
			*field, c.unread = c.unread[:size], c.unread[size:]
		} else {
			c.written = append(binary.AppendUvarint(c.written, uint64(len(*field))), *field...)
		}
	}
}

// list is for the length of a list. The caller goes through the elements that it returns.
func list[T any](c *codec, field *[]T) []T {
	size := len(*field)
	if number(c, &size); c.reading && size > 0 {
		*field = make([]T, size)
	}
	return *field
}
