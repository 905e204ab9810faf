package sentinel

import (
	"context"
	"encoding/json"
	"fmt"
	"net"

	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/egress"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/machine"
)

// Main runs the service. It returns when its socket or the cell fails.
func Main(l net.Listener) error {
	ctx, dir := context.Background(), machine.Sentinel.StateDir()
	client := ipc.Unix((*machine.Service).Socket)
	key, err := auditKey(ctx, client)
	if err != nil {
		return fmt.Errorf("get the audit log's key: %w", err)
	}
	s, err := New(Config{Dir: dir, Key: key, Client: client})
	if err != nil {
		return err
	}
	defer s.Close()
	proxy, err := egress.New(egress.Config{
		Gate: s, Dir: dir, Client: client,
		Connectors: s.Connectors, ConnectorTarget: s.ConnectorTarget, ConnectorWithdrawn: s.ConnectorWithdrawn, Record: s.Record,
	})
	if err != nil {
		return err
	}
	// The last Sentinel may have died between saving the switch and telling the supervisor.
	if _, err := api.Freeze.Do(ctx, client, s.settings.Load().Paused); err != nil {
		return fmt.Errorf("tell the supervisor whether Bailey is paused: %w", err)
	}
	mux := ipc.NewMux()
	proxy.Routes(mux)
	failed := make(chan error, 2)
	go func() { failed <- ipc.Serve(l, s.Handler(mux)) }()
	go func() {
		failed <- job.Feed(ctx, proxy.CA(), func(ctx context.Context, info job.Info, entry label.Entry, n job.Network) {
			s.Track(ctx, info, entry)
			proxy.Serve(ctx, info, entry, n)
		})
	}()
	return <-failed
}

// auditKey returns the key that the vault keeps for the log, and makes it the first time.
func auditKey(ctx context.Context, vault *ipc.Client) (key audit.Key, err error) {
	const name = "audit-key"
	data, err := api.SealedGet.Do(ctx, vault, name)
	if err != nil {
		return key, err
	} else if len(data) > 0 {
		err = json.Unmarshal(data, &key)
		return key, err
	}
	if key, err = audit.NewKey(); err != nil {
		return key, err
	}
	if data, err = json.Marshal(key); err == nil {
		_, err = api.SealedPut.Do(ctx, vault, api.Sealed{Name: name, Data: data})
	}
	return key, err
}
