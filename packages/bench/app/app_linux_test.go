package app

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/testworld"
	"bailey/packages/testworld/script"
	"bailey/packages/testworld/tab"
)

func TestMain(m *testing.M) { testworld.Main(m) }

const (
	messages = 200_000
	rounds   = 31
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// median reports the median of some rounds, each after a rest, as an owner's are.
func median(b *testing.B, unit string, round func() time.Duration) {
	var all []time.Duration
	for range rounds {
		time.Sleep(200 * time.Millisecond)
		all = append(all, round())
	}
	slices.Sort(all)
	b.ReportMetric(all[rounds/2].Seconds()*1000, unit)
}

// BenchmarkApp has an imported chat of 200,000 messages, which is read as any other is.
func BenchmarkApp(b *testing.B) {
	a := testworld.Native(b)
	owner := a.Client(b)
	var lines bytes.Buffer
	for i := range messages {
		fmt.Fprintf(&lines, `{"id":"%d","chat":"years","time":%q,"speaker":%q,"text":"Message %[1]d is about **the garden**, the boiler, and what to cook on day %[4]d."}`+"\n",
			i, time.Unix(1.6e9+int64(i)*800, 0).UTC().Format(time.RFC3339), []string{"owner", "assistant"}[i%2], i/100)
	}
	must(0, api.MemoryImport.Upload(b.Context(), owner, ipc.None{}, &lines, func(api.Imported) error { return nil }))
	must(api.MemorySearch.Do(b.Context(), owner, api.MemoryQuery{Text: "garden"})) // waits for the index
	a.SetModel(b, "openai", func(llm.Request) llm.Message { return script.Say("Noted.") })
	median(b, "ms-first-token", func() time.Duration { return firstToken(b, owner) })

	chats := must(api.ChatsList.Do(b.Context(), owner, ipc.None{}))
	link, browser := tab.Link(b, a), tab.New(b)
	browser.Open(link.String())
	link.Fragment = "/chat/" + chats[len(chats)-1].ID
	tab.Call(browser, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: fmt.Sprintf(painted, messages-1)})
	milliseconds := func(expression string) time.Duration {
		return time.Duration(tab.Eval[float64](browser, expression) * float64(time.Millisecond))
	}
	median(b, "ms-load-app", func() time.Duration {
		browser.Open(link.String())
		return milliseconds(`loaded`)
	})
	median(b, "ms-open-chat", func() time.Duration {
		browser.Go("chats")
		return milliseconds(fmt.Sprintf(`(start => (location.hash = %q, painted().then(end => end - start)))(performance.now())`, link.Fragment))
	})
	b.ReportMetric(0, "ns/op")
}

// painted gives the time at which the frame with the chat's last message was drawn.
const painted = `globalThis.painted = () => new Promise(done => new MutationObserver((_, observer) => {
	if (!document.querySelector(".log")?.textContent.includes("Message %d ")) return;
	observer.disconnect();
	requestAnimationFrame(() => setTimeout(() => done(performance.now())));
}).observe(document, {childList: true, subtree: true}));
globalThis.loaded = painted();`

var errEnded = errors.New("the turn has ended")

// firstToken times a message from its sending until the owner has the first word of a model that answers at once.
func firstToken(b *testing.B, owner *ipc.Client) (took time.Duration) {
	ctx, cancel := context.WithTimeout(b.Context(), testworld.Patience)
	defer cancel()
	var after int64
	for _, m := range must(api.ChatHistory.Do(ctx, owner, api.Page{Limit: 1})) {
		after = m.ID
	}
	var start time.Time
	err := api.ChatWatch.Do(ctx, owner, api.Watch{After: after}, func(e api.ChatEvent) error {
		switch answered := e.Text != "" || e.State != nil && e.State.Draft != "" || e.Message != nil && e.Message.Text == "Noted."; {
		case start.IsZero():
			start = time.Now()
			must(api.ChatSend.Do(ctx, owner, api.Send{Text: "Good morning."}))
		case answered && took == 0:
			took = time.Since(start)
		case took > 0 && e.State != nil && len(e.State.Tasks) == 0:
			return errEnded
		}
		return nil
	})
	if !errors.Is(err, errEnded) {
		b.Fatal(err)
	}
	return took
}
