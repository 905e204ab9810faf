package turns

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/store/chats"
	"bailey/packages/store/db"
	"bailey/packages/store/jobs"
)

// maxStarts bounds a turn's agent jobs, so that one which brings the store or
// the machine down does not do so for ever.
const maxStarts = 5

// ErrStopped ends a turn that the owner or a forgetting stopped.
var ErrStopped = errors.New("stopped")

var errInterrupted = errors.New("it was interrupted")

// A turn answers one message of the owner's.
type turn struct {
	*Runner
	job.Origin
	room    *room
	request int64 // the ID of the owner's message

	cancel context.CancelCauseFunc
	first  chan struct{} // closed when the chat's earlier turns have ended
	silent chan struct{} // closed when it will write no more messages
}

// enqueue needs the room locked.
func (r *Runner) enqueue(room *room, request api.Message) {
	ctx, cancel := context.WithCancelCause(r.life)
	t := &turn{
		Runner: r, room: room, request: request.ID,
		Origin: job.Origin{Kind: job.Agent, Task: request.Task, Chat: request.Chat, Request: clip.Middle(request.Text, jobs.MaxTitle)},
		cancel: cancel, first: make(chan struct{}), silent: make(chan struct{}),
	}
	if room.turns = append(room.turns, t); len(room.turns) == 1 {
		close(t.first)
	}
	r.running.Go(func() {
		defer cancel(nil)
		t.end(t.run(ctx))
	})
}

// run returns nil when the turn's last message is stored.
func (t *turn) run(ctx context.Context) error {
	if err := await(ctx, t.first); err != nil {
		return err
	}
	if err := t.awaitResume(ctx); err != nil {
		return err
	}
	for {
		if err := t.attempt(ctx); !errors.Is(err, errInterrupted) {
			return err
		}
		// A machine that is shutting down must not use up the starts.
		if err := await(ctx, time.After(time.Second)); err != nil {
			return err
		}
	}
}

func await[T any](ctx context.Context, c <-chan T) error {
	select {
	case <-c:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// progress is what the disk says of a turn.
type progress struct {
	messages []api.Message
	starts   int
	stopped  bool
}

func (t *turn) progress(tx *sql.Tx) (p progress, err error) {
	if err = tx.QueryRow(`SELECT starts, stopped FROM turns WHERE task = ?`, t.Task).Scan(&p.starts, &p.stopped); err == nil {
		p.messages, err = chats.OfTask(tx, t.Task)
	}
	return p, err
}

// attempt takes the turn on from what is stored, with one agent job.
func (t *turn) attempt(ctx context.Context) error {
	p, err := db.Get(ctx, t.DB, t.progress)
	switch {
	case err != nil || over(p.messages):
		return err
	case p.stopped:
		return ErrStopped
	case p.starts >= maxStarts:
		return fmt.Errorf("it was interrupted %d times", p.starts)
	}
	if err := t.settle(ctx, p.messages); err != nil {
		return err
	}
	s, err := t.prepare(ctx)
	if err != nil {
		return err
	}
	if err := t.DB.Exec(ctx, `UPDATE turns SET starts = starts + 1 WHERE task = ?`, t.Task); err != nil {
		return err
	}
	return s.run(ctx)
}

// settle gives a result to the calls that a restart cut short. None is run again.
func (t *turn) settle(ctx context.Context, messages []api.Message) error {
	calls := unanswered(messages)
	if len(calls) == 0 {
		return nil
	}
	t.room.change(func() { t.room.steps = steps(calls) })
	answers, labels, err := t.answers(ctx)
	if err != nil {
		return err
	}
	results := t.unknown(calls)
	last := &results[len(results)-1]
	last.Text += answers
	last.Labels |= labels
	return t.store(ctx, func() { t.room.steps = nil }, results...)
}

// answers waits until the task has no open card, and returns for the model
// what the owner said to those whose job was gone, each once.
func (t *turn) answers(ctx context.Context) (text string, labels label.Set, err error) {
	answers, err := ipc.Retry(ctx, func() ([]api.Answered, error) { return api.TaskAnswers.Do(ctx, t.Services, t.Task) })
	if err != nil || len(answers) == 0 {
		return "", 0, err
	}
	p, err := db.Get(ctx, t.DB, t.progress)
	for _, a := range answers {
		format := "\n\n[The owner has refused %q. It did not happen. Do not try it again.]"
		if a.Allowed {
			format = "\n\n[%q was held at a card and did not happen. The owner has now allowed it: exactly the same request will pass once. Repeat only that.]"
		}
		note := fmt.Sprintf(format, clip.Line(a.Summary, 300))
		if !slices.ContainsFunc(p.messages, func(m api.Message) bool { return strings.Contains(m.Text, note) }) {
			text, labels = text+note, labels|a.Labels
		}
	}
	return text, labels, err
}

func (t *turn) unknown(calls []llm.ToolCall) (results []api.Message) {
	for _, call := range calls {
		results = append(results, api.Message{Message: unknownOutcome(call), Labels: label.Chat})
	}
	return results
}

// store appends messages to the turn, and if that worked calls then, with the room still locked.
func (t *turn) store(ctx context.Context, then func(), messages ...api.Message) (err error) {
	t.room.change(func() {
		if err = t.DB.Write(ctx, func(tx *sql.Tx) error { return t.append(tx, messages) }); err == nil && then != nil {
			then()
		}
	})
	return err
}

func (t *turn) append(tx *sql.Tx, messages []api.Message) error {
	for _, m := range messages {
		m.Chat, m.Task = t.Chat, t.Task
		if _, err := chats.Append(tx, m); err != nil {
			return err
		}
	}
	return nil
}

// end closes the turn. Each step may be repeated after a crash.
func (t *turn) end(failure error) {
	if failure != nil {
		t.check(t.fail(failure))
	}
	close(t.silent)
	if t.life.Err() != nil {
		return
	}
	jobs.EndTask(t.life, t.Services, t.Task)
	t.room.change(func() {
		i := slices.Index(t.room.turns, t)
		t.room.turns = slices.Delete(t.room.turns, i, i+1)
		if i > 0 {
			return
		}
		if t.room.draft, t.room.steps = nil, nil; len(t.room.turns) > 0 {
			close(t.room.turns[0].first)
		}
	})
	t.check(t.DB.Exec(t.life, `UPDATE turns SET ended = 1 WHERE task = ?`, t.Task))
	t.Ended(t.Chat)
}

func (t *turn) check(err error) {
	if err != nil && t.life.Err() == nil {
		log.Printf("end task %s: %v", t.Task, err)
	}
}

// fail gives each open call a result, and tells the owner.
func (t *turn) fail(failure error) error {
	p, err := db.Get(t.life, t.DB, t.progress)
	if err != nil || over(p.messages) {
		return err
	}
	if p.stopped {
		failure = ErrStopped
	}
	last := notice(explain(failure), label.Chat)
	last.Failed = true
	if r, ok := errors.AsType[*report](failure); ok {
		last.Labels |= r.labels
	}
	return t.store(t.life, nil, append(t.unknown(unanswered(p.messages)), last)...)
}
