package table

import (
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// batchRows is how many rows go in one statement, which is much quicker than one each.
const batchRows = 20

// An inserter adds rows to a table.
type inserter struct {
	conn   *sqlite3.Conn
	table  string
	width  int
	values []any // of the rows that wait
	stmt   *sqlite3.Stmt
}

func (in *inserter) close() { in.stmt.Close() }

func (in *inserter) flush() (err error) {
	if len(in.values) == 0 {
		return nil
	}
	if in.stmt == nil || in.stmt.BindCount() != len(in.values) {
		in.close()
		rows := strings.Repeat(",(?"+strings.Repeat(",?", in.width-1)+")", len(in.values)/in.width)
		if in.stmt, _, err = in.conn.Prepare(fmt.Sprintf("INSERT OR FAIL INTO %s VALUES %s", in.table, rows[1:])); err != nil {
			return err
		}
	}
	for i, value := range in.values {
		switch value := value.(type) {
		case float64:
			err = in.stmt.BindFloat(i+1, value)
		case string:
			err = in.stmt.BindText(i+1, value)
		default:
			err = in.stmt.BindNull(i + 1)
		}
		if err != nil {
			return err
		}
	}
	in.values = in.values[:0]
	return in.stmt.Exec()
}
