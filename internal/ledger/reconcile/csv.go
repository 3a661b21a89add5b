package reconcile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 20

// findHeader takes the start of a file. It returns how many lines lie above the header, and its delimiter.
func findHeader(start []byte) (above int, delimiter rune, found bool) {
	for text := range bytes.Lines(start) {
		for _, delimiter := range ",;\t|" {
			reader := csv.NewReader(bytes.NewReader(text))
			reader.Comma = delimiter
			if header, err := reader.Read(); err == nil && formatOf(columnsOf(header).has, true) != nil {
				return above, delimiter, true
			}
		}
		if above++; above > maxTitleLines {
			break
		}
	}
	return 0, 0, false
}

// columns has the position of each name, in lower case.
type columns map[string]int

func columnsOf(header []string) columns {
	all := columns{}
	for i, name := range header {
		all[strings.ToLower(strings.TrimSpace(name))] = i
	}
	return all
}

func (c columns) has(name string) bool {
	_, present := c[strings.ToLower(name)]
	return present
}

func (f *file) readCSV(in *bufio.Reader) error {
	start, _ := in.Peek(in.Size()) // A short file gives less.
	above, delimiter, found := findHeader(start)
	if !found {
		return errUnknownFormat
	}
	for range above {
		_, _ = in.ReadSlice('\n') // The lines are in the buffer.
	}
	reader := csv.NewReader(in)
	reader.Comma, reader.FieldsPerRecord = delimiter, -1
	header, err := reader.Read()
	if err != nil {
		return err
	}
	if strings.Contains(strings.Join(header, ""), "\r") {
		return errors.New(`its lines end in a carriage return alone; save it as "CSV UTF-8", and not as "CSV (Macintosh)"`)
	}
	names := columnsOf(header)
	format := formatOf(names.has, true)
	var cells []string
	r := row{isCSV: true, field: func(name string) (string, bool) {
		if i, present := names[strings.ToLower(name)]; present {
			return strings.ReplaceAll(cells[i], "\u00a0", " "), true
		}
		return "", false
	}}
	for {
		if cells, err = reader.Read(); err != nil {
			return ignoreEOF(err)
		}
		r.raw = strings.Join(cells, "\x00")
		if strings.Trim(r.raw, "\x00 \t") == "" || slices.Equal(cells, header) {
			continue
		}
		if len(cells) != len(header) {
			err = fmt.Errorf("it has %d cells, and the header %d; the file may be cut short, or a number have a comma in it", len(cells), len(header))
		} else {
			err = f.add(format, &r)
		}
		if err != nil {
			number, _ := reader.FieldPos(0)
			return fmt.Errorf("line %d: %w", above+number, err)
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
