// Package sqlstore keeps the ledger's records in SQLite or PostgreSQL. docs/ledger.md describes the schema.
package sqlstore

import (
	"bytes"
	"database/sql"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// DB is safe for concurrent use.
type DB struct {
	sql      *sql.DB
	postgres bool
}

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

// Open prepares to write. It does not connect, and Migrate must succeed before anything else is called.
func Open(datasource string) (*DB, error) {
	// The write-ahead log lets others read meanwhile. It is synced at each commit.
	db, err := open(datasource, "_txlock=immediate&_pragma=page_size(8192)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"+
		"&_pragma=journal_size_limit(67108864)&_pragma=cache_size(-16384)")
	if err == nil && !db.postgres {
		db.sql.SetMaxOpenConns(1) // SQLite has one writer.
	}
	return db, err
}

// OpenReadOnly prepares to read.
func OpenReadOnly(datasource string) (*DB, error) { return open(datasource, "mode=ro") }

// maxConnections leaves room for many gateways within PostgreSQL's default of 100.
const maxConnections = 4

func open(datasource, sqliteOptions string) (*DB, error) {
	if err := Validate(datasource); err != nil {
		return nil, err
	}
	if isPostgres(datasource) {
		config, err := pgx.ParseConfig(datasource)
		if err != nil {
			return nil, errURL
		}
		db := stdlib.OpenDB(*config)
		db.SetMaxOpenConns(maxConnections)
		return &DB{sql: db, postgres: true}, nil
	}
	path, err := filepath.Abs(datasource)
	if err != nil {
		return nil, err
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_pragma=busy_timeout(10000)&" + sqliteOptions}
	db, err := sql.Open("sqlite", file.String())
	return &DB{sql: db}, err
}

// IsRemote reports whether the database is a server, which may be away for a while.
func (db *DB) IsRemote() bool { return db.postgres }

// IsUnusable reports whether an error says that a file cannot be a ledger, however often it is tried.
func IsUnusable(err error) bool {
	failure, fromSQLite := errors.AsType[*sqlite.Error](err)
	return fromSQLite && slices.Contains([]int{sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_READONLY}, failure.Code()&0xff)
}

// Close closes its connections.
func (db *DB) Close() error { return db.sql.Close() }
