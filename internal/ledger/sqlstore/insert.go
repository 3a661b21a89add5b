package sqlstore

import "strings"

// appendRow appends the values of the row with the index. Each is an int64, a float64, a bool, a string or a []byte.
type appendRow func(values []any, i int) []any

// insert adds so many rows. The suffix may say what a conflict does.
func (tx *Tx) insert(table, columns, suffix string, count int, row appendRow) {
	if count == 0 || tx.err != nil {
		return
	}
	head := "INSERT INTO " + table + " (" + columns + ") "
	if tx.postgres {
		tx.insertArrays(head, suffix, count, row)
		return
	}
	width := strings.Count(columns, ",") + 1
	prepared, err := tx.sql.PrepareContext(tx.ctx, head+"VALUES (?"+strings.Repeat(", ?", width-1)+") "+suffix)
	if err != nil {
		tx.Fail(err)
		return
	}
	defer prepared.Close()
	values := make([]any, 0, width)
	for i := 0; i < count && tx.err == nil; i++ {
		// The transaction watches the context. For each statement to do so would take a goroutine.
		_, err := prepared.Exec(row(values, i)...)
		tx.Fail(err)
	}
}

// rowsPerStatement keeps a statement far below PostgreSQL's limit of 1 GB for a message.
const rowsPerStatement = 4000

// insertArrays sends each column as one array. PostgreSQL takes longer to parse and plan a long VALUES list than to store it.
func (tx *Tx) insertArrays(head, suffix string, count int, row appendRow) {
	for first := 0; first < count; first += rowsPerStatement {
		rows := make([][]any, min(rowsPerStatement, count-first))
		for i := range rows {
			rows[i] = row(nil, first+i)
		}
		s := tx.build(head + "SELECT * FROM unnest(")
		for column := range rows[0] {
			if column > 0 {
				s.add(", ")
			}
			s.addColumn(rows, column)
		}
		tx.run(s.add(") " + suffix))
	}
}

func (s *statement) addColumn(rows [][]any, column int) {
	switch rows[0][column].(type) {
	case int64:
		s.add("?::bigint[]", columnOf[int64](rows, column))
	case float64:
		s.add("?::float8[]", columnOf[float64](rows, column))
	case bool:
		s.add("?::boolean[]", columnOf[bool](rows, column))
	case []byte:
		s.add("?::bytea[]", columnOf[[]byte](rows, column))
	default:
		s.add("?::text[]", columnOf[string](rows, column))
	}
}

func columnOf[T int64 | float64 | bool | []byte | string](rows [][]any, column int) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = row[column].(T)
	}
	return values
}
