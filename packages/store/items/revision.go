package items

import (
	"database/sql"
	"fmt"
	"time"
)

// The mark is random, not a count, so that none comes again after a reset or a rolled-back write.
func revisionSchema() string {
	schema := `CREATE INDEX facts_by_expiry ON facts (valid_to) WHERE valid_to IS NOT NULL;`
	for _, table := range []string{"items", "facts", "people"} {
		for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
			schema += fmt.Sprintf(`CREATE TRIGGER %[1]s_revised_by_%[2]s AFTER %[2]s ON %[1]s BEGIN
				DELETE FROM marks WHERE name = 'revision';
				INSERT INTO marks VALUES ('revision', random());
			END;`, table, event)
		}
	}
	return schema
}

// A Revision stays equal for as long as the items, facts and people do, and no fact expires.
type Revision struct{ mark, nextExpiry sql.NullInt64 }

// RevisionAt returns the revision at a time. It is not known before the first change, nor after a reset.
func RevisionAt(tx *sql.Tx, now time.Time) (r Revision, known bool, err error) {
	err = tx.QueryRow(`SELECT (SELECT value FROM marks WHERE name = 'revision'), (SELECT min(valid_to) FROM facts WHERE valid_to > ?)`,
		now.UnixMilli()).Scan(&r.mark, &r.nextExpiry)
	return r, r.mark.Valid, err
}
