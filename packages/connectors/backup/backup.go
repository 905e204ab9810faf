// Package backup is the connector that sends scheduled backups to S3-compatible
// storage. It holds the storage's key, and sees a backup only encrypted.
package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	"bailey/packages/api"
	"bailey/packages/backup/rota"
	"bailey/packages/backup/s3"
	"bailey/packages/connectors/account"
	"bailey/packages/durable"
	"bailey/packages/ipc"
	"bailey/packages/machine"
)

type bucket = account.Account[api.Bucket]

type service struct {
	book   account.Book[api.Bucket]
	series string
	wake   chan struct{}

	turning sync.Mutex // one round at a time; guards each plan but its status
	mu      sync.Mutex
	plans   map[*bucket]*plan
}

// New returns the connector, which keeps its schedule until life ends.
func New(life context.Context, services *ipc.Client, web *http.Client, dir string) (http.Handler, error) {
	series, err := loadSeries(dir)
	if err != nil {
		return nil, err
	}
	s := &service{series: series, wake: make(chan struct{}, 1)}
	s.book = account.Book[api.Bucket]{Services: services, Web: web, Try: s.try, Changed: func(string) { s.nudge() }}
	mux := ipc.NewMux()
	s.book.Routes(mux, api.BackupConnect)
	api.BackupStatus.Handle(mux, s.status, machine.Sentinel)
	api.BackupNow.Handle(mux, s.now, machine.Sentinel)
	api.BackupCheck.Handle(mux, func(context.Context, ipc.None) (ipc.None, error) {
		s.nudge()
		return ipc.None{}, nil
	}, machine.Sentinel)
	go s.run(life)
	return mux, nil
}

// loadSeries returns the word that tells this appliance's backups from another's.
// So a new, empty appliance that is given the same bucket removes none of the old one's.
func loadSeries(dir string) (string, error) {
	const version = 1
	path := filepath.Join(dir, "series.json")
	var file struct {
		Version int    `json:"version"`
		Series  string `json:"series"`
	}
	if err := durable.ReadJSON(path, version, &file); err != nil || file.Series != "" {
		return file.Series, err
	}
	file.Version, file.Series = version, strings.ToLower(rand.Text()[:8])
	return file.Series, durable.WriteJSON(path, file)
}

// try does all that the schedule will: it lists, writes and removes.
func (s *service) try(ctx context.Context, b *bucket) error {
	if !b.Watch {
		return errors.New(`backups need "watch", to go on after a restart`)
	}
	if err := rota.Defaults(&b.Setting.Hours, &b.Setting.Keep); err != nil {
		return err
	}
	folder, err := s3.Open(s.book.Web, b.Setting, b.Password)
	if err != nil {
		return err
	}
	if _, err := rota.Backups(ctx, folder, s.series); err != nil {
		return err
	}
	probe := "bailey-" + s.series + ".probe"
	if err := folder.Put(ctx, probe, strings.NewReader("Bailey can write here.\n")); err != nil {
		return fmt.Errorf("write to the bucket: %w", err)
	}
	if err := folder.Remove(ctx, probe); err != nil {
		return fmt.Errorf("remove from the bucket, as forgetting needs to: %w", err)
	}
	return nil
}

func (s *service) status(ctx context.Context, _ ipc.None) (api.Backups, error) {
	plans, err := s.current(ctx)
	out := api.Backups{Series: s.series, Buckets: []api.BucketStatus{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range plans {
		out.Buckets = append(out.Buckets, p.status)
	}
	return out, err
}

func (s *service) now(ctx context.Context, _ ipc.None) (api.Backups, error) {
	if err := s.round(ctx, true); err != nil {
		return api.Backups{}, err
	}
	out, err := s.status(ctx, ipc.None{})
	if err == nil && len(out.Buckets) == 0 {
		err = errors.New("no backups are scheduled: run `bailey connect backup`, or `bailey backup FILE`")
	}
	return out, err
}
