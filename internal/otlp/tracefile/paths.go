package tracefile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const stdinPath = "-"

// input is one path given to Read, and the files that it stands for.
type input struct {
	path        string
	isDirectory bool
	isStream    bool // a pipe or the like, whose size is unknown
	files       []file
}

type file struct {
	path       string
	size       int64
	skipReason string // set if the file is not to be opened
}

func listInput(path string) (input, error) {
	in := input{path: path, isStream: true, files: []file{{path: path}}}
	if path == stdinPath {
		return in, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return in, inFile(path, err)
	case info.IsDir():
		in.isDirectory, in.isStream = true, false
		in.files, err = appendDirectory(nil, path)
	case info.Mode().IsRegular():
		in.isStream, in.files[0].size = false, info.Size()
	}
	return in, err
}

// appendDirectory lists a directory's tree in order of name. It follows links
// to files, but not links to directories, which may form a loop.
func appendDirectory(files []file, directory string) ([]file, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, inFile(directory, err)
	}
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		if path == stdinPath {
			path = "." + string(filepath.Separator) + path
		}
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), "."):
			files = append(files, file{path: path, skipReason: "hidden"})
		case err != nil:
			return nil, inFile(path, err)
		case entry.IsDir():
			if files, err = appendDirectory(files, path); err != nil {
				return nil, err
			}
		case info.Mode().IsRegular():
			files = append(files, file{path: path, size: info.Size()})
		default:
			files = append(files, file{path: path, skipReason: "not a regular file"})
		}
	}
	return files, nil
}

// traceExtensions are the endings of names that promise a format that we read.
var traceExtensions = []string{".json", ".jsonl", ".ndjson", ".pb", ".binpb"}

// plainlyNotTraces reports whether a file in a directory, whose reading ended
// in err, may be passed over. Content in no known format may be a README, or a
// trace file that has lost its beginning: only the name can tell.
func plainlyNotTraces(path string, err error) bool {
	if errors.Is(err, errUnknownFormat) {
		name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst")
		return !slices.Contains(traceExtensions, filepath.Ext(name))
	}
	return errors.Is(err, errNoSpans)
}

// displayName returns a path in a form that is safe to print.
func displayName(path string) string {
	if path == stdinPath {
		return "standard input"
	}
	unprintable := func(r rune) bool { return r == utf8.RuneError || !strconv.IsGraphic(r) }
	if path == "" || strings.ContainsFunc(path, unprintable) {
		return strconv.Quote(path)
	}
	return path
}
