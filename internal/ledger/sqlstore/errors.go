package sqlstore

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrNewer means that a later release has migrated the database.
var ErrNewer = errors.New("the ledger was written by a later release; upgrade this one")

// ErrMisconfigured marks an error that will not pass until someone changes the database or the settings.
var ErrMisconfigured = errors.New("the database is not set up for the ledger")

var errNoLedger = errors.New("the database has no ledger; the agent_ledger_sql exporter creates one")

const codeReadOnly = "25006"

// remedies has what to do about each of PostgreSQL's errors that is no outage.
var remedies = map[string]string{
	"3D000": "the database does not exist; create it",
	"3F000": "the role has no schema to create tables in; grant it CREATE on one in its search_path",
	"28000": "the role does not exist, or pg_hba.conf does not admit it",
	"28P01": "the role does not exist, or its password is wrong",
	"42501": "the role lacks a privilege; a gateway's role must be able to create tables and own the ledger's, and a reader's needs SELECT on them",
}

func hasCode(err error, code string) bool {
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	return fromServer && failure.Code == code
}

func explain(err error) error {
	if failure, fromServer := errors.AsType[*pgconn.PgError](err); fromServer && remedies[failure.Code] != "" {
		return fmt.Errorf("%w: %s: %w", ErrMisconfigured, remedies[failure.Code], err)
	}
	if failure, fromSQLite := errors.AsType[*sqlite.Error](err); fromSQLite && failure.Code()&0xff == sqlite3.SQLITE_CANTOPEN {
		return fmt.Errorf("%w; it takes access to the file, and to any -wal and -shm file beside it, so join their group", err)
	}
	return err
}

// IsUnusable reports whether an error says that a file cannot be a ledger, however often it is tried.
func IsUnusable(err error) bool {
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EROFS) {
		return true
	}
	failure, fromSQLite := errors.AsType[*sqlite.Error](err)
	unusable := []int{sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_READONLY}
	return fromSQLite && slices.Contains(unusable, failure.Code()&0xff)
}
