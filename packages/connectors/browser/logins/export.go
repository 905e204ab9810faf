package logins

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"bailey/packages/api"
)

// MaxExport is how many bytes an export may have.
const MaxExport = 32 << 20

// Read reads a CSV export of 1Password, Bitwarden or Chrome. It says why it
// left out each row that it did, and quotes none.
func Read(export []byte) (logins []api.SiteLogin, skipped []string, _ error) {
	r := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(export), "\ufeff")))
	r.FieldsPerRecord = -1
	header, _ := r.Read() // without one, no column is found
	column := func(names ...string) int {
		return slices.IndexFunc(header, func(name string) bool { return slices.Contains(names, strings.ToLower(name)) })
	}
	site, user, password := column("url", "website", "login_uri"), column("username", "login_username"), column("password", "login_password")
	totp, archived := column("otpauth", "login_totp"), column("archived")
	if min(site, user, password) < 0 || len(export) > MaxExport {
		return nil, nil, fmt.Errorf("give a CSV export of 1Password, Bitwarden or Chrome, of up to %d MiB", MaxExport>>20)
	}
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			return logins, skipped, nil
		} else if err != nil {
			return nil, nil, fmt.Errorf("the export is damaged, so export it again: %w", err)
		}
		field := func(i int) string {
			if i < 0 || i >= len(row) {
				return ""
			}
			return row[i]
		}
		first, _, _ := strings.Cut(field(site), ",") // Bitwarden lists several
		l, err := Check(api.SiteLogin{Site: first, User: field(user), Password: field(password), TOTP: field(totp)})
		if field(archived) == "true" {
			err = errors.New("it is archived")
		}
		if line, _ := r.FieldPos(0); err != nil {
			skipped = append(skipped, fmt.Sprintf("line %d: %v", line, err))
		} else {
			logins = append(logins, l)
		}
	}
}
