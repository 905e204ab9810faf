package table

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"bailey/packages/clip"
)

const (
	maxRows = 200
	maxCell = 500
)

// Describe writes each table's columns, notes and first rows.
func (db *DB) Describe(w io.Writer) error {
	for _, t := range db.tables {
		fmt.Fprintf(w, "Table %s, from %s, has %d rows: %s\n", t.name, t.source, t.rows, strings.Join(t.columns, ", "))
		if err := db.write(w, "SELECT * FROM "+t.name+" LIMIT 5"); err != nil {
			return err
		}
	}
	db.writeNotes(w)
	return nil
}

// Query writes the result of one SELECT with tabs between its columns, and then the notes.
func (db *DB) Query(w io.Writer, sql string) error {
	if err := db.write(w, sql); err != nil {
		for _, t := range db.tables {
			err = fmt.Errorf("%w\n%s has: %s", err, t.name, strings.Join(t.columns, ", "))
		}
		return err
	}
	db.writeNotes(w)
	return nil
}

func (db *DB) writeNotes(w io.Writer) {
	for _, t := range db.tables {
		for _, note := range t.notes {
			fmt.Fprintf(w, "[%s: %s]\n", t.name, note)
		}
	}
}

func (db *DB) write(to io.Writer, sql string) error {
	query, rest, err := db.conn.Prepare(sql)
	if err != nil {
		return err
	}
	defer query.Close()
	if query == nil || !query.ReadOnly() || strings.Trim(rest, "; \r\n\t") != "" {
		return errors.New("give one SELECT statement")
	}
	w, cells := bufio.NewWriter(to), make([]string, query.ColumnCount())
	for i := range cells {
		cells[i] = query.ColumnName(i)
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
	for n := 0; query.Step(); n++ {
		if n == maxRows {
			fmt.Fprintf(w, "[Only the first %d rows are shown: use GROUP BY, or LIMIT and OFFSET.]\n", maxRows)
			break
		}
		for i := range cells {
			if query.ColumnType(i) == sqlite3.FLOAT {
				cells[i] = decimal(query.ColumnFloat(i))
			} else {
				cells[i] = clip.Line(query.ColumnText(i), maxCell)
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	if err := query.Err(); err != nil {
		return err
	}
	return w.Flush()
}

// decimal writes n without an exponent, and without the noise of binary fractions.
func decimal(n float64) string {
	if n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', digits-1, 64), 64); n == 0 {
		return "0"
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
