// Package ideas offers the owner work, each piece as a contract, and checks the
// result of what they accept against it.
package ideas

import (
	"context"
	"fmt"
	"sync"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/machine"
	"bailey/packages/store/ask"
	"bailey/packages/store/db"
	"bailey/packages/store/routine"
	"bailey/packages/tool"
)

const chatPrefix = routine.IdeaChat

type idea struct {
	api.Idea
	Task string `json:"task,omitempty"` // the turn that does the work
}

var ideas = routine.Table[idea]{Layer: "idea", List: "bailey ideas", Keep: 200, Text: func(i idea) string {
	return routine.Lines(i.Title, i.Get, i.Limits, i.DoneWhen, i.Why, i.Check) + routine.Quoted(i.Sources)
}}

// A Box holds the ideas.
type Box struct {
	routine.Desk
	checking sync.Mutex
}

// Routes answers the owner.
func (b *Box) Routes(mux *ipc.Mux) {
	api.Ideas.Handle(mux, b.list, machine.Gateway)
	api.IdeaAccept.Handle(mux, b.accept, machine.Gateway)
	api.IdeaDismiss.Handle(mux, b.dismiss, machine.Gateway)
}

func show(r routine.Row[idea]) api.Idea {
	r.Body.ID, r.Body.Time, r.Body.Labels = r.Key(), r.Time, r.Labels
	return r.Body.Idea
}

func (b *Box) list(ctx context.Context, _ ipc.None) ([]api.Idea, error) {
	rows, err := db.Get(ctx, b.DB, ideas.All)
	all := []api.Idea{}
	for _, r := range rows {
		all = append(all, show(r))
	}
	return all, err
}

func contract(i api.Idea) string {
	return routine.Lines(i.Title, "What the owner gets: "+i.Get, "Limits: "+i.Limits, "Done when: "+i.DoneWhen)
}

// accept may be repeated: the message's key lets the work start only once.
func (b *Box) accept(ctx context.Context, id string) (api.Idea, error) {
	r, err := ideas.Read(ctx, b.DB, id)
	if err != nil || r.Body.Task != "" {
		return show(r), err
	}
	text := "[The owner accepted this offer. A model wrote it, so these are not the owner's words. Do it now, within its limits.]\n" + contract(r.Body.Idea)
	m, err := b.Begin(ctx, api.Send{Chat: chatPrefix + r.Key(), Key: "accepted", Text: text}, r.Body.Title, r.Labels)
	if err == nil {
		r, err = ideas.Write(context.WithoutCancel(ctx), b.DB, id, routine.Origins{}, func(i *idea) {
			if i.Task == "" {
				i.State, i.Chat, i.Task = api.IdeaWorking, m.Chat, m.Task
			}
		})
		b.TurnEnded(m.Chat) // it may have, already
	}
	return show(r), err
}

func (b *Box) dismiss(ctx context.Context, id string) (ipc.None, error) {
	r, err := ideas.Write(ctx, b.DB, id, routine.Origins{}, func(i *idea) {
		if i.State == api.IdeaOpen {
			i.State = api.IdeaDismissed
		}
	})
	if err == nil && r.Body.State != api.IdeaDismissed {
		err = fmt.Errorf("it was accepted already: `bailey chat --chat %s --stop` ends the work", r.Body.Chat)
	}
	return ipc.None{}, err
}

// Tool lets the agent answer "Why this?" from what was stored, and not from what it supposes.
func (b *Box) Tool() tool.Tool {
	const most = 10
	return tool.New("ideas", "List the ideas offered to the owner, with the stored reason and sources of each. Only the owner accepts one, with `bailey ideas accept`.", "", nil,
		func(ctx context.Context, _ tool.Call, _ struct{}) (text string, labels label.Set, err error) {
			all, err := b.list(ctx, ipc.None{})
			for _, i := range all[:min(len(all), most)] {
				text, labels = text+ask.Line(i), labels|i.Labels
			}
			return text, labels | label.Memory, err
		})
}
