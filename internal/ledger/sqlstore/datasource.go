package sqlstore

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"
)

// None of these quotes the datasource, which may hold a password.
var (
	errEmpty  = errors.New("it is empty; it must be the path of a SQLite file, or a postgres:// URL")
	errScheme = errors.New("it must be the path of a SQLite file, or a URL that starts with postgres://")
	errURL    = errors.New("it is not a valid postgres:// URL; percent-encode any @, /, ?, # or % in the password, and check the files that it names")
)

// looksRemote matches a URL, and libpq's list of keywords.
var looksRemote = regexp.MustCompile(`://|^\w+:[^\\].*@|(^|\s)(host|password|dbname)\s*=`)

func isPostgres(datasource string) bool {
	return strings.HasPrefix(datasource, "postgres://") || strings.HasPrefix(datasource, "postgresql://")
}

// Validate checks the form of a datasource.
func Validate(datasource string) error {
	switch {
	case datasource == "":
		return errEmpty
	case isPostgres(datasource):
		// A password with a bare / or ? would be read as part of the host or the database, which errors name.
		if u, err := url.Parse(datasource); err != nil || u.User == nil && strings.Contains(datasource, "@") && u.Port() != "" && !u.Query().Has("user") ||
			strings.Contains(u.Path, "@") || u.Fragment != "" {
			return errURL
		}
	case looksRemote.MatchString(datasource):
		return errScheme
	}
	return nil
}

// IsDatasource reports whether an argument names a database, and not a file of another kind.
func IsDatasource(argument string) bool {
	info, err := os.Stat(argument)
	if err != nil {
		return looksRemote.MatchString(argument)
	}
	if !info.Mode().IsRegular() {
		return false // To read a pipe would use it up.
	}
	file, err := os.Open(argument)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := []byte("SQLite format 3\x00")
	head := make([]byte, len(magic))
	_, err = io.ReadFull(file, head)
	return err == nil && bytes.Equal(head, magic)
}

// Name returns what may be shown of a datasource.
func Name(datasource string) string {
	if looksRemote.MatchString(datasource) {
		return "the database"
	}
	return datasource
}
