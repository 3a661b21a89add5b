// Package source opens what an answer is made from: databases, trace files, emitters' logs and files of records.
package source

import (
	"fmt"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

// Set is the sources of one command.
type Set struct {
	Databases []*Database
	Files     *Files
}

// Database is a ledger that is only read.
type Database struct {
	*sqlstore.DB
	// Name holds no password.
	Name string
}

// Blame puts the database's name before an error.
func (d *Database) Blame(err error) error {
	if err == nil || d.Name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", d.Name, err)
}

// Open reads the names that are not databases into the files.
func Open(names []string, files *Files, options tracefile.Options) (*Set, error) {
	set := &Set{Files: files}
	var paths []string
	for i, name := range names {
		switch {
		case !sqlstore.IsDatasource(name):
			paths = append(paths, name)
		case !slices.Contains(names[:i], name):
			db, err := sqlstore.Open(name, sqlstore.Read)
			database := &Database{db, sqlstore.Name(name)}
			if err != nil {
				return nil, database.Blame(err)
			}
			set.Databases = append(set.Databases, database)
		}
	}
	if len(paths) == 0 {
		return set, nil
	}
	return set, files.read(paths, options)
}

// Close closes the databases.
func (s *Set) Close() {
	for _, db := range s.Databases {
		_ = db.Close() // Nothing was written.
	}
}
