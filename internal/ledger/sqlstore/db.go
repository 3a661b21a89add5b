// Package sqlstore keeps the ledger in SQLite or PostgreSQL. The files in migrations have the schema.
package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // The driver.
)

// DB is safe for concurrent use. It connects when it is first used, and again after a failure.
type DB struct {
	// path is SQLite's, and server PostgreSQL's.
	path   string
	server *pgx.ConnConfig
	access Access

	mu sync.Mutex
	// SQLite has one writer, and in its write-ahead log others read meanwhile.
	writer, readers *sql.DB
	// file is the one that the connections have open.
	file os.FileInfo
}

// Access says what may be done to a database.
type Access uint8

// The kinds of access.
const (
	// Read changes nothing, and leaves no file behind.
	Read Access = iota
	// Write needs a ledger to be there.
	Write
	// Create makes a ledger if there is none.
	Create
)

// Open prepares to use a datasource.
func Open(datasource string, access Access) (*DB, error) {
	if err := Validate(datasource); err != nil {
		return nil, err
	}
	if !isPostgres(datasource) {
		path, err := filepath.Abs(datasource)
		return &DB{path: path, access: access}, err
	}
	config, err := pgx.ParseConfig(datasource)
	if err != nil {
		return nil, errURL
	}
	// Named statements belong to one server connection, which a pooler in transaction mode does not keep for us.
	// Unnamed ones are also planned for their arguments.
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	if access != Read && config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return &DB{server: config, access: access}, nil
}

// IsRemote reports whether the database is a server.
func (db *DB) IsRemote() bool { return db.server != nil }

// maxConnections leaves room for many gateways within PostgreSQL's default of 100. A reader that serves many needs more.
const (
	maxConnections = 4
	maxReaders     = 16
)

// pools returns the connections, which it opens if need be.
func (db *DB) pools() (writer, readers *sql.DB, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	switch {
	case db.readers != nil:
	case db.IsRemote():
		db.readers = stdlib.OpenDB(*db.server)
		db.readers.SetMaxOpenConns(maxConnections)
		if db.access == Read {
			db.readers.SetMaxOpenConns(maxReaders)
		}
		db.writer = db.readers
	default:
		err = db.openFile()
	}
	return db.writer, db.readers, err
}

// fileMode keeps a ledger from other users. SQLite gives its -wal and -shm files the same.
const fileMode = 0o640

func (db *DB) openFile() (err error) {
	// To open and close the file would give up the locks that this process has on it.
	if _, err := os.Stat(db.path); errors.Is(err, os.ErrNotExist) && db.access == Create {
		file, err := os.OpenFile(db.path, os.O_CREATE|os.O_RDWR, fileMode)
		if err != nil {
			return err
		}
		file.Close()
	}
	if db.file, err = os.Stat(db.path); err != nil {
		return err
	}
	if mode := db.file.Mode(); db.access == Create && mode.IsRegular() && mode.Perm()&0o007 != 0 {
		for _, suffix := range [...]string{"", "-wal", "-shm"} {
			_ = os.Chmod(db.path+suffix, mode.Perm()&^0o007) // Only its owner can, and the other two may not be there.
		}
	}
	// The log is synced at each commit.
	db.writer = db.openSQLite("_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=journal_size_limit(67108864)&_pragma=wal_autocheckpoint(8000)&_pragma=cache_size(-32768)")
	db.writer.SetMaxOpenConns(1)
	db.readers = db.openSQLite("mode=ro")
	return nil
}

func (db *DB) openSQLite(options string) *sql.DB {
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"), RawQuery: "_pragma=busy_timeout(10000)&" + options}
	opened, _ := sql.Open("sqlite", file.String()) // It fails only for a driver that is not linked.
	return opened
}

// ErrReplaced means that the SQLite file is no longer the one that was opened. What was written last may be in the old one.
var ErrReplaced = errors.New("the ledger's file was removed or replaced while it was open; a new ledger is made at that path")

func (db *DB) checkFile() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.file == nil {
		return nil
	}
	if now, err := os.Stat(db.path); err != nil || !os.SameFile(now, db.file) {
		return ErrReplaced
	}
	return nil
}

// Close closes the connections. The next use opens new ones, which may reach another server or file.
func (db *DB) Close() error {
	db.mu.Lock()
	writer, readers := db.writer, db.readers
	db.writer, db.readers, db.file = nil, nil, nil
	db.mu.Unlock()
	if readers == nil {
		return nil
	}
	// The last to close folds the log into the file, which only the writer can.
	return errors.Join(readers.Close(), writer.Close())
}

// write runs the work in a transaction, wholly or not at all.
func (db *DB) write(ctx context.Context, work func(*Tx) error) error {
	writer, _, err := db.pools()
	if err == nil {
		err = db.checkFile()
	}
	if err == nil {
		err = db.transact(ctx, writer, nil, work)
	}
	if err == nil {
		err = db.checkFile()
	}
	if errors.Is(err, ErrReplaced) || hasCode(err, codeReadOnly) {
		_ = db.Close() // The first error says more.
	}
	return explain(err)
}

func (db *DB) transact(ctx context.Context, pool *sql.DB, options *sql.TxOptions, work func(*Tx) error) error {
	tx, err := pool.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	err = work(&Tx{ctx: ctx, sql: tx, postgres: db.IsRemote()})
	if err == nil {
		err = tx.Commit()
	}
	if err == nil {
		return nil
	}
	_ = tx.Rollback() // The first error says more.
	// After a timeout, it would say only that the transaction is over.
	return cmp.Or(ctx.Err(), err)
}

// View runs the work on the ledger as it was at one moment.
func (db *DB) View(ctx context.Context, work func(*Tx) error) error {
	withState := func(tx *Tx) error {
		if err := tx.readState(); err != nil {
			return err
		}
		return work(tx)
	}
	if db.access == Read && !db.IsRemote() {
		return explain(db.viewFile(ctx, withState))
	}
	_, readers, err := db.pools()
	if err != nil {
		return explain(err)
	}
	options := &sql.TxOptions{ReadOnly: true}
	if db.IsRemote() {
		options.Isolation = sql.LevelRepeatableRead
	}
	return explain(db.transact(ctx, readers, options, withState))
}

var errChanged = errors.New("a collector began to write the ledger while it was read; ask again")

// viewFile reads a ledger that no one has open as immutable. SQLite would else leave a -wal and
// a -shm file in the reader's name, with which a collector that runs as another user cannot start.
func (db *DB) viewFile(ctx context.Context, work func(*Tx) error) error {
	before, err := os.Stat(db.path)
	if err != nil {
		return err
	}
	_, err = os.Stat(db.path + "-wal")
	// A reader mostly scans, which no cache helps, and a server has many readers at once.
	atRest, options := errors.Is(err, os.ErrNotExist), "mode=ro&_pragma=cache_size(-256)"
	if atRest {
		options += "&immutable=1"
	}
	pool := db.openSQLite(options)
	defer pool.Close()
	err = db.transact(ctx, pool, &sql.TxOptions{ReadOnly: true}, work)
	if after, gone := os.Stat(db.path); atRest && (gone != nil || !after.ModTime().Equal(before.ModTime())) {
		return errChanged
	}
	return err
}

// ErrRaced means that another process changed the ledger first. The work must be planned again.
var ErrRaced = errors.New("another process changed the ledger first")

// Update runs the work if the ledger's state is still the one given, and then stores the transaction's State.
func (db *DB) Update(ctx context.Context, seen State, work func(*Tx) error) error {
	return db.write(ctx, func(tx *Tx) error {
		// In PostgreSQL this also locks the row until the transaction ends, which works behind a pooler.
		claimed := tx.exec("UPDATE agent_ledger_state SET generation = generation + 1 WHERE generation = $1", seen.generation)
		if tx.err != nil || claimed == 0 {
			return cmp.Or(tx.err, ErrRaced)
		}
		tx.State = seen
		if err := work(tx); err != nil {
			return err
		}
		tx.writeState()
		return tx.err
	})
}
