// Package storetest has a storage extension for tests, which can fill up and be copied as a crash would leave it.
package storetest

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// ID is the id under which a Disk, as a host, has itself.
var ID = component.MustNewID("disk")

// Disk is a storage extension, its client and its host. Its batches are not atomic.
type Disk struct {
	component.StartFunc
	component.ShutdownFunc
	mu      sync.Mutex
	Records map[string][]byte
	// Written counts the bytes of all values that were ever set.
	Written int
	// A disk that is jammed cannot even delete.
	full, jammed bool
	// OnChange is called, with mu held, after each single write or deletion.
	OnChange func()
}

// NewDisk returns an empty disk.
func NewDisk() *Disk { return &Disk{Records: map[string][]byte{}, OnChange: func() {}} }

// GetExtensions has the disk, and an extension that is no storage.
func (d *Disk) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{ID: d, component.MustNewID("other"): struct{ component.Component }{}}
}

// GetClient returns the disk itself.
func (d *Disk) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return d, nil
}

// Get reads a record.
func (d *Disk) Get(ctx context.Context, key string) ([]byte, error) {
	operation := storage.GetOperation(key)
	err := d.Batch(ctx, operation)
	return operation.Value, err
}

// Set writes a record.
func (d *Disk) Set(ctx context.Context, key string, value []byte) error {
	return d.Batch(ctx, storage.SetOperation(key, value))
}

// Delete deletes a record.
func (d *Disk) Delete(ctx context.Context, key string) error {
	return d.Batch(ctx, storage.DeleteOperation(key))
}

// Close does nothing.
func (*Disk) Close(context.Context) error { return nil }

// Batch makes one operation after another, and stops at the first that fails.
func (d *Disk) Batch(_ context.Context, operations ...*storage.Operation) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, operation := range operations {
		switch {
		case operation.Type == storage.Get:
			operation.Value = bytes.Clone(d.Records[operation.Key])
			continue
		case d.jammed:
			return storage.ErrStorageFull
		case operation.Type == storage.Delete:
			delete(d.Records, operation.Key)
		case d.full:
			return storage.ErrStorageFull
		default:
			d.Records[operation.Key], d.Written = bytes.Clone(operation.Value), d.Written+len(operation.Value)
		}
		d.OnChange()
	}
	return nil
}

// Walk visits every record.
func (d *Disk) Walk(_ context.Context, visit storage.WalkFunc) error {
	for _, key := range d.Keys("") {
		if _, err := visit(key, d.Records[key]); err != nil {
			return err
		}
	}
	return nil
}

// Keys lists the keys with the prefix, in order.
func (d *Disk) Keys(prefix string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.Records)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// SetFull makes writes fail, or work again.
func (d *Disk) SetFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

// SetJammed makes deletions fail too.
func (d *Disk) SetJammed(jammed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.jammed = jammed
}
