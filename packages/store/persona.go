package store

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/store/items"
	"bailey/packages/store/memory"
)

// It holds no text, so forgetting has nothing to clear here.
const personaSchema = `CREATE TABLE persona (picture INTEGER NOT NULL) STRICT; INSERT INTO persona VALUES (0)`

func (s *Store) persona(ctx context.Context, _ ipc.None) (api.Persona, error) {
	p := api.Persona{Name: "Bailey"}
	identity, err := s.memory.Read(ctx, "IDENTITY.md")
	if err != nil {
		return p, err
	}
	if line := regexp.MustCompile(memory.NameLine).FindStringSubmatch(identity.Text); line != nil && line[1] != "" {
		p.Name = clip.Line(line[1], items.MaxName)
	}
	return p, s.DB.Read(ctx, func(tx *sql.Tx) error { return tx.QueryRow(`SELECT picture FROM persona`).Scan(&p.Picture) })
}

func (s *Store) setPersona(ctx context.Context, p api.Persona) (none ipc.None, err error) {
	if p.Picture < 0 || p.Picture >= api.Pictures {
		return none, fmt.Errorf("choose a picture from 0 to %d", api.Pictures-1)
	}
	if err := s.memory.SetName(ctx, p.Name); err != nil {
		return none, err
	}
	return none, s.DB.Exec(ctx, `UPDATE persona SET picture = ?`, p.Picture)
}
