package sqlstore

import "fmt"

// LimitPages makes SQLite refuse to grow past so many pages, or past its size if that is more.
func (db *DB) LimitPages(pages int) error {
	_, err := db.writer.Exec(fmt.Sprint("PRAGMA max_page_count = ", pages))
	return err
}
