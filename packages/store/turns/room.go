package turns

import (
	"context"
	"database/sql"
	"slices"
	"sync"

	"bailey/packages/api"
	"bailey/packages/store/chats"
	"bailey/packages/store/db"
)

const watchPage = 50

// A room is what a chat is doing. Watchers read it when they are ready to, so
// a slow one holds up nobody and nothing is buffered for it.
type room struct {
	chat string

	// mu is held across each write to the chat, so that a watcher sees stored
	// messages and the rest as of one moment.
	mu      sync.Mutex
	turns   []*turn // the first is running
	draft   []byte
	steps   []api.Step
	version int           // counts all changes but growth of the draft
	forgot  int           // counts the forgettings
	changed chan struct{} // closed and replaced at every change
}

// change calls f with the room locked, and tells the watchers.
func (r *room) change(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
	r.version++
	r.wake()
}

// write adds to the draft, and reports whether it had room.
func (r *room) write(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.draft)+len(text) > maxDraft {
		return false
	}
	r.draft = append(r.draft, text...)
	r.wake()
	return true
}

func (r *room) wake() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// open returns the turns that run or wait.
func (r *room) open() []*turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.turns)
}

// A watcher is how much of a room someone has been sent.
type watcher struct {
	after   int64
	version int
	draft   int
	forgot  int
}

// news returns what w has not been sent, and when to look again.
func (r *room) news(ctx context.Context, d *db.DB, w *watcher) (events []api.ChatEvent, again <-chan struct{}, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.version == r.version {
		if text := r.draft[w.draft:]; len(text) > 0 {
			events, w.draft = append(events, api.ChatEvent{Text: string(text)}), len(r.draft)
		}
		return events, r.changed, nil
	}
	if w.forgot != r.forgot {
		events, w.forgot = append(events, api.ChatEvent{Forgot: true}), r.forgot
	}
	page, err := db.Get(ctx, d, func(tx *sql.Tx) ([]api.Message, error) { return chats.After(tx, r.chat, w.after, watchPage) })
	for _, m := range page {
		events, w.after = append(events, api.ChatEvent{Message: &m}), m.ID
	}
	if err != nil || len(page) == watchPage {
		return events, nil, err
	}
	state := api.ChatState{Tasks: []string{}, Draft: string(r.draft), Steps: slices.Clone(r.steps)}
	for _, t := range r.turns {
		state.Tasks = append(state.Tasks, t.Task)
	}
	w.version, w.draft = r.version, len(r.draft)
	return append(events, api.ChatEvent{State: &state}), r.changed, nil
}

// Watch answers api.ChatWatch.
func (r *Runner) Watch(ctx context.Context, watch api.Watch, emit func(api.ChatEvent) error) error {
	room, err := r.room(ctx, watch.Chat)
	if err != nil {
		return err
	}
	room.mu.Lock()
	w := watcher{after: watch.After, version: -1, forgot: room.forgot}
	room.mu.Unlock()
	for {
		events, again, err := room.news(ctx, r.DB, &w)
		if err != nil {
			return err
		}
		for _, e := range events {
			if err := emit(e); err != nil {
				return err
			}
		}
		if again == nil {
			continue
		}
		if err := await(ctx, again); err != nil {
			return err
		}
	}
}
