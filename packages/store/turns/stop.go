package turns

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"

	"bailey/packages/api"
)

// Stop answers api.ChatStop. When it returns, the turns' jobs have ended.
func (r *Runner) Stop(ctx context.Context, stop api.Stop) (int, error) {
	room, err := r.room(ctx, stop.Chat)
	if err != nil {
		return 0, err
	}
	turns := slices.DeleteFunc(room.open(), func(t *turn) bool { return stop.Task != "" && t.Task != stop.Task })
	return len(turns), r.stop(ctx, turns)
}

func (r *Runner) stop(ctx context.Context, turns []*turn) error {
	// On disk first, or a crash would bring a stopped turn back.
	err := r.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, t := range turns {
			if _, err := tx.Exec(`UPDATE turns SET stopped = 1 WHERE task = ? AND NOT ended`, t.Task); err != nil {
				return err
			}
		}
		return nil
	})
	for _, t := range slices.Backward(turns) { // so that none gets to start
		t.cancel(ErrStopped)
	}
	for _, t := range turns {
		if err := await(ctx, t.silent); err != nil {
			return err
		}
	}
	return err
}

// Hold stops every turn, waits until each has written its last, and lets no
// new one start until resume is called, which tells every watcher that messages
// may have been forgotten. A tool must not call it.
func (r *Runner) Hold(ctx context.Context) (resume func(), err error) {
	held := make(chan struct{})
	r.mu.Lock()
	r.holds = append(r.holds, held)
	rooms := slices.Collect(maps.Values(r.rooms))
	r.mu.Unlock()
	resume = sync.OnceFunc(func() {
		r.mu.Lock()
		r.holds = slices.DeleteFunc(r.holds, func(c chan struct{}) bool { return c == held })
		watched := slices.Collect(maps.Values(r.rooms))
		r.mu.Unlock()
		for _, room := range watched {
			room.change(func() { room.forgot++ })
		}
		close(held)
	})
	var turns []*turn
	for _, room := range rooms {
		turns = append(turns, room.open()...)
	}
	if err := r.stop(ctx, turns); err != nil {
		resume()
		return nil, err
	}
	return resume, nil
}

func (r *Runner) awaitResume(ctx context.Context) error {
	r.mu.Lock()
	holds := slices.Clone(r.holds)
	r.mu.Unlock()
	for _, held := range holds {
		if err := await(ctx, held); err != nil {
			return err
		}
	}
	return nil
}
