package errands

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the appliance has no zone files

	"bailey/packages/api"
	"bailey/packages/ipc"
)

const maxProfile = 500 // bytes

// Profile answers api.ProfileGet.
func (d *Desk) Profile(ctx context.Context, _ ipc.None) (p api.Profile, err error) {
	err = d.DB.Read(ctx, func(tx *sql.Tx) error {
		return tx.QueryRow(`SELECT text, zone, always_ask FROM profile`).Scan(&p.Text, &p.Zone, &p.AlwaysAsk)
	})
	return p, err
}

// SetProfile answers api.ProfileSet.
func (d *Desk) SetProfile(ctx context.Context, p api.Profile) (none ipc.None, err error) {
	if len(p.Text) > maxProfile {
		return none, fmt.Errorf("the profile is over %d bytes: keep to what any site may know, like your city and language", maxProfile)
	}
	if _, err := time.LoadLocation(p.Zone); err != nil || p.Zone == "Local" {
		return none, fmt.Errorf("%q is not a time zone: write it like Europe/Berlin", p.Zone)
	}
	return none, d.DB.Exec(ctx, `UPDATE profile SET text = ?, zone = ?, always_ask = ?`, strings.TrimSpace(p.Text), p.Zone, p.AlwaysAsk)
}

// Zone returns the owner's time zone.
func Zone(p api.Profile) *time.Location {
	zone, err := time.LoadLocation(p.Zone)
	if err != nil {
		return time.UTC
	}
	return zone
}
