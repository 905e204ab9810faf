package model

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/testworld/script"
)

func (r *rig) inBackground(loop, text string) (events []llm.Event, err error) {
	in := api.Background{Loop: loop, Request: llm.Request{Messages: []llm.Message{user(text)}, MaxTokens: 900}}
	err = api.ModelBackground.Do(r.Context(), r.client, in, func(e llm.Event) error {
		events = append(events, e)
		return nil
	})
	return events, err
}

func TestBackgroundWorkKeepsToItsShare(t *testing.T) {
	r := newRig(t, "openai")
	r.limit(60_000)
	must(api.ModelShare.Do(t.Context(), r.client, 10))(t)
	r.model.Answer = func(req llm.Request) llm.Message {
		return script.Say(strings.Repeat("word", min(req.MaxTokens, 900)-10))
	}
	useUp := func(loop string) {
		for range 20 {
			if _, err := r.inBackground(loop, "Work."); err != nil {
				if ipc.Code(err) != api.CodeCapped || !strings.Contains(err.Error(), "bailey model share") {
					t.Fatal(err)
				}
				return
			}
		}
		t.Fatalf("nothing stopped the loop %s", loop)
	}
	useUp("tasks")
	r.restart()
	useUp("feed")
	useUp(api.LoopBriefs) // the others have not starved it
	used := r.tokens().Today.Loops
	if used["tasks"] < 3000 || used["tasks"]+used["feed"] > 4000 || used[api.LoopBriefs] < 1000 || used[api.LoopBriefs] > 2000 {
		t.Errorf("of a share of 6000: %v", used)
	}
	r.chat(hi)
}

func TestABackgroundCallGivesWayToAChat(t *testing.T) {
	r := newRig(t, "openai")
	r.service.lane.rest = 0
	slot, begun := make(chan struct{}, 1), make(chan struct{})
	var slow atomic.Int32
	r.set(api.Model{API: "openai", Name: "m", URL: serve(t, func(w http.ResponseWriter, req *http.Request) {
		slot <- struct{}{} // the server answers one call at a time
		defer func() { <-slot }()
		if req.ContentLength > 2000 && slow.Add(1) == 1 {
			stream(w, delta(`{"content":"Half a "}`))
			close(begun)
			<-req.Context().Done()
			return
		}
		r.model.ServeHTTP(w, req)
	})})
	answered := make(chan []llm.Event)
	go func() {
		events, _ := r.inBackground("tasks", strings.Repeat("long ", 500))
		answered <- events
	}()
	<-begun
	r.chat(hi)
	if events := <-answered; len(events) != 1 || events[0].Reply.Message.Text != "Hello there." {
		t.Errorf("after giving way the background got %+v", events)
	}
}
