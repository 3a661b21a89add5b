package tracefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// enterTree writes files to a new directory and makes it the current one.
func enterTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func TestPathsAreReadInOrder(t *testing.T) {
	line := otlpLine(t)
	named := func(name string) string { return edit(t, line, `"chat"`, `"`+name+`"`) }
	enterTree(t, map[string]string{
		"z.json": named("first"), "d/a/x": named("third"), "d/b.md": gzipped(t, named("fourth")), "d/c.json": named("fifth"),
	})

	var batches []ptrace.Traces
	err := Read([]string{"z.json", "-", "d"}, Options{Stdin: strings.NewReader(named("second"))}, func(batch ptrace.Traces) error {
		batches = append(batches, batch)
		return nil
	})
	require.NoError(t, err)

	var names []string
	for _, batch := range batches {
		names = append(names, firstSpan(batch).Name())
	}
	assert.Equal(t, []string{"first", "second", "third", "fourth", "fifth"}, names)
}

func TestDirectoryPassesOverOtherFiles(t *testing.T) {
	line := otlpLine(t)
	enterTree(t, map[string]string{
		"-":               line,
		".git/trace.json": "{",
		"README.md":       "[![badge](x)](y)\n" + line,
		"app.log":         `{"level":"info"}` + "\npanic\n",
		"empty.json":      "",
		"logs.json":       logsLine,
		"run.expect.json": `{"spans":1}`,
		"notes.txt.gz":    gzipped(t, "notes"),
	})
	require.NoError(t, os.Symlink(".", "loop"))
	require.NoError(t, os.Symlink("-", "link.json"))

	spans, skipped := 0, map[string]string{}
	options := Options{Skipped: func(path, reason string) { skipped[path] = reason }}
	require.NoError(t, Read([]string{"."}, options, func(batch ptrace.Traces) error { spans += batch.SpanCount(); return nil }))

	assert.Equal(t, 2, spans)
	want := map[string]string{
		".git":            "hidden",
		"README.md":       "not in a known trace format",
		"app.log":         "not in a known trace format",
		"empty.json":      "the file is empty",
		"logs.json":       "these are logs",
		"run.expect.json": "this JSON is not OTLP",
		"notes.txt.gz":    "not in a known trace format",
		"loop":            "not a regular file",
	}
	assert.Len(t, skipped, len(want))
	for path, reason := range want {
		assert.Contains(t, skipped[path], reason, path)
	}
}

func TestDirectoryFailsOnDamagedTraces(t *testing.T) {
	line, console := otlpLine(t), testdata(t, "console.txt")
	for name, content := range map[string]string{
		"cut":               line[:8],
		"cut-frame":         framed(otlpProtobuf(t))[:50],
		"cut.gz":            gzipped(t, line)[:50],
		"bad-id":            edit(t, line, "b7ad", ""),
		"bad-syntax":        edit(t, console, `"chat",`, `"chat"`),
		"text-after-spans":  line + "done\n",
		"other-json-first":  `{"level":"info"}` + line,
		"no-start.jsonl":    line[40:] + line,
		"no-start.JSON.zst": zstdCompressed(t, line[40:]),
	} {
		t.Run(name, func(t *testing.T) {
			enterTree(t, map[string]string{"a.json": line, name: content})
			assert.ErrorContains(t, Read([]string{"."}, Options{}, discard), name+": ")
		})
	}
}

func TestEveryPathMustHoldSpans(t *testing.T) {
	enterTree(t, map[string]string{"good.json": otlpLine(t), "docs/README.md": "# Notes"})
	require.NoError(t, os.Mkdir("empty", 0o700))
	require.NoError(t, os.Mkdir("links", 0o700))
	require.NoError(t, os.Symlink("gone", "links/gone.json"))

	for path, want := range map[string]string{
		"docs":           "docs: no file in this directory holds a span",
		"empty":          "empty: no file in this directory holds a span",
		"docs/README.md": "docs/README.md: not in a known trace format",
		"links":          "gone.json: ",
		os.DevNull:       "no spans",
		"\x1b[31m":       `"\x1b[31m": `,
	} {
		err := Read([]string{"good.json", path}, Options{}, discard)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "\x1b")
	}
	assert.EqualError(t, Read(nil, Options{}, discard), "no file to read")
}

func TestMissingPathIsFoundBeforeReading(t *testing.T) {
	visited := false
	err := Read([]string{"testdata/otlp.json", "missing"}, Options{}, func(ptrace.Traces) error { visited = true; return nil })
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.False(t, visited)
}

func TestVisitErrorStopsReadingAndIsReturnedAsItIs(t *testing.T) {
	for _, name := range exporterFiles {
		// The worst case is an error that looks like one of the reader's own.
		stop, calls := &fs.PathError{Op: "write", Path: filepath.Join("testdata", "fileexporter", name), Err: errNoSpans}, 0
		err := Read([]string{stop.Path}, Options{}, func(ptrace.Traces) error { calls++; return stop })
		assert.Same(t, stop, err)
		assert.Equal(t, 1, calls)
	}
}

func TestProgress(t *testing.T) {
	line := otlpLine(t)
	compressed, notes := gzipped(t, strings.Repeat(line, 100)), strings.Repeat("notes\n", 1e5)
	enterTree(t, map[string]string{"a.gz": compressed, "b.txt": notes, ".hidden": "x"})
	size := int64(len(compressed) + len(notes))

	tests := []struct {
		name        string
		paths       []string
		read, total int64
	}{
		{"files", []string{"."}, size, size},
		{"with standard input", []string{".", "-"}, size + int64(len(line)), 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var last int64
			options := Options{Stdin: strings.NewReader(line), Progress: func(read, total int64) {
				assert.Greater(t, read, last)
				assert.Equal(t, tt.total, total)
				last = read
			}}
			require.NoError(t, Read(tt.paths, options, discard))
			assert.Equal(t, tt.read, last)
		})
	}
}
