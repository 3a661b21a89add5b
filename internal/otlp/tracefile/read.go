// Package tracefile reads spans from the files that people have: OTLP JSON,
// the file exporter's output, the Python console exporter's, and the exports of
// tracing backends. docs/reference/file-formats.md describes each.
//
// Formats are recognised by content. Input that is damaged or holds no span is
// an error, and no error quotes the input, which may hold prompts.
package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Options adjusts Read. The zero value is ready to use.
type Options struct {
	// Stdin is read for the path "-". It defaults to os.Stdin.
	Stdin io.Reader
	// Progress, if set, is told the bytes read so far (before decompression)
	// and the total, which is 0 if unknown.
	Progress func(read, total int64)
	// Skipped, if set, is told of each file in a directory that was passed
	// over, and why.
	Skipped func(path, reason string)
	// Truncated, if set, is told of each export that says it lacks spans. The
	// warning names the file.
	Truncated func(warning string)
	// Logs, if set, is given each batch of OTLP logs, and a file may then hold nothing else.
	Logs func(plog.Logs) error
}

// Read calls visit with each batch of spans in the files, in order. A path may
// be a file, a directory (walked recursively) or "-" for stdin. visit owns each
// batch, and no batch is empty.
//
// Read stops at the first error, and may have visited batches by then. An
// error from visit is returned as it is.
func Read(paths []string, options Options, visit func(ptrace.Traces) error) error {
	if len(paths) == 0 {
		return errors.New("no file to read")
	}
	options.Stdin = cmp.Or[io.Reader](options.Stdin, os.Stdin)
	if options.Skipped == nil {
		options.Skipped = func(string, string) {}
	}

	// Listing first gives Progress its total, and finds a mistyped path before
	// a long read instead of after it.
	r, inputs := reader{options: options, visit: visit}, make([]input, len(paths))
	for i, path := range paths {
		var err error
		if inputs[i], err = listInput(path); err != nil {
			return err
		}
		for _, f := range inputs[i].files {
			r.total += f.size
		}
	}
	if slices.ContainsFunc(inputs, func(in input) bool { return in.isStream }) {
		r.total = 0
	}
	for _, in := range inputs {
		if err := r.readInput(in); err != nil {
			if stopped, ok := errors.AsType[visitError](err); ok {
				return stopped.error
			}
			return err
		}
	}
	if options.Truncated != nil {
		r.gaps.report(options.Truncated)
	}
	return nil
}

// reader is the state of one call to Read.
type reader struct {
	options     Options
	visit       func(ptrace.Traces) error
	source      io.Reader
	read, total int64
	gaps        gaps
}

func (r *reader) readInput(in input) error {
	found := false
	for _, f := range in.files {
		if f.skipReason != "" {
			r.options.Skipped(f.path, f.skipReason)
			continue
		}
		switch err := r.readFile(f); {
		case err == nil:
			found = true
		case in.isDirectory && plainlyNotTraces(f.path, err):
			r.options.Skipped(f.path, err.Error())
		default:
			return inFile(f.path, err)
		}
	}
	if !found {
		return inFile(in.path, errors.New("no file in this directory holds a span"))
	}
	return nil
}

func (r *reader) readFile(f file) error {
	r.source, r.gaps.file = r.options.Stdin, displayName(f.path)
	if f.path != stdinPath {
		opened, err := os.Open(f.path)
		if err != nil {
			return err
		}
		defer opened.Close()
		r.source = opened
	}
	end := r.read + f.size
	err := decode(r, &r.gaps, r.visit, r.options.Logs)
	r.advance(end - r.read) // A file that is passed over early still counts towards the total.
	return err
}

// Read reads the current file, and reports progress.
func (r *reader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.advance(int64(n))
	return n, err
}

func (r *reader) advance(bytes int64) {
	if bytes <= 0 || r.options.Progress == nil {
		return
	}
	if r.read += bytes; r.total > 0 {
		r.total = max(r.total, r.read) // A file may grow while it is read.
	}
	r.options.Progress(r.read, r.total)
}

// inFile puts a file's name before err.
func inFile(path string, err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok && pathErr.Path == path {
		err = pathErr.Err // It would repeat the path, unescaped.
	}
	return fmt.Errorf("%s: %w", displayName(path), err)
}
