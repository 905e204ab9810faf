package acceptance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"bailey/packages/api"
	"bailey/packages/connectors/browser/logins"
	"bailey/packages/llm"
	"bailey/packages/testworld"
	"bailey/packages/testworld/script"
)

const totpSecret = "GEZDGNBVGY3TQOJQ"

// A club is a site with a second factor, a subscription, a saved card and a support chat.
type club struct {
	password string

	mu    sync.Mutex
	price int
	done  []string // what was posted while signed in
}

func (c *club) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.Header().Set("Content-Type", "text/html")
	has := func(name string) bool { _, err := r.Cookie(name); return err == nil }
	code := func(age time.Duration) bool {
		want, _ := logins.Code(totpSecret, time.Now().Add(-age))
		return r.PostFormValue("code") == want
	}
	switch {
	case r.URL.Path == "/price":
		fmt.Fprint(w, c.price)
	case r.URL.Path == "/login" && r.PostFormValue("user") == "ann" && r.PostFormValue("password") == c.password:
		w.Header().Set("Set-Cookie", "half=1")
		fmt.Fprintf(w, `You gave %s <form method=post action=/code><input aria-label=Code name=code></form>`, c.password) // 5
	case r.URL.Path == "/code" && has("half") && (code(0) || code(30*time.Second)):
		w.Header().Set("Set-Cookie", "whole=1")
		fmt.Fprint(w, `<a href=/account onclick="fetch('/handler', {method: 'POST'})">Account</a>`) // 6
	case !has("whole"):
		fmt.Fprint(w, `<form method=post action=/login><input aria-label=User name=user><input aria-label=Password type=password name=password>
			<button>Sign in</button></form><a href=https://c1ub.test/>Offer</a>`) // 1 to 4
	case r.Method == http.MethodPost:
		body, _ := io.ReadAll(r.Body)
		c.done = append(c.done, r.URL.Path+" "+string(body))
		fmt.Fprint(w, "Done")
	default:
		fmt.Fprintf(w, `<form method=post action=/cancel><button>Leave</button></form> <p id=total>Total: $%d</p>
			<form method=post action=/order><button>Continue</button></form>
			<form onsubmit="fetch('/chat', {method: 'POST', body: m.value}); return false"><input aria-label=Message id=m></form>
			<script>setInterval(async () => total.innerText = 'Total: $' + await (await fetch('/price')).text(), 700)</script>`, c.price) // 7 to 9
	}
}

// posted returns what was done since it was last called.
func (c *club) posted() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	done := strings.Join(c.done, ",")
	c.done = nil
	return done
}

// mandates is the part of TestAnErrandBrowses that signs in. It shares the pack, which is slow to add.
func mandates(t *testing.T, a *testworld.Appliance, p *play) {
	c := &club{password: marker(), price: 12}
	site := testworld.Serve(t, "club.test", c)
	lookAlike := testworld.Serve(t, "c1ub.test", c)
	export := filepath.Join(t.TempDir(), "export.csv")
	must(t, os.WriteFile(export, fmt.Appendf(nil, "Title,Url,Username,Password,OTPAuth\nClub,https://club.test/login,ann,%s,%s\n", c.password, totpSecret), 0o600))
	a.Run(t, "logins", "import", export)
	defer a.Run(t, "logins", "remove", "club.test", "ann")

	step := func(verb string, ref int, text string) llm.Message {
		return browse(api.BrowserStep{Verb: verb, Ref: ref, Text: text, Submit: verb == "type"})
	}
	front := visit("https://club.test")
	signedIn := func(more ...llm.Message) []llm.Message {
		return append(calls(front, step("fill", 1, "user"), step("fill", 2, "password"), step("fill", 5, "code"), step("click", 6, "")), more...)
	}
	start := func(t *testing.T, steps []llm.Message) *testworld.Command {
		mandate := script.Call("mandate", map[string]string{"site": "club.test", "brief": "See to my membership."})
		return p.start(t, "See to the club.", scene{agent: calls(mandate), errand: steps})
	}
	allow := func(t *testing.T, chat *testworld.Command, lifetime string, shows ...string) {
		t.Helper()
		card := a.Card(t, chat)
		wantText(t, card.Summary+card.Content, shows...)
		a.Run(t, "cards", "allow", card.ID, "--for", lifetime)
	}
	const mandate = "sign in to https://club.test"

	t.Run("a refused mandate", func(t *testing.T) {
		if cards := a.AnswerAll(t, start(t, signedIn()), false); len(cards) != 1 || len(site.Requests()) > 0 {
			t.Errorf("%d cards, %d requests", len(cards), len(site.Requests()))
		}
	})
	t.Run("a chat and a cancellation take a card each", func(t *testing.T) {
		chat := start(t, signedIn(step("type", 9, "one"), step("type", 9, "two"), step("type", 9, "three"), step("click", 7, "")))
		allow(t, chat, "once", mandate, "ann", "See to my membership.")
		allow(t, chat, "task", `"Message"`, "one")
		allow(t, chat, "once", `Click the button "Leave"`)
		if cards, got := a.AnswerAll(t, chat, false), c.posted(); len(cards) > 0 || got != "/chat one,/chat two,/chat three,/cancel " {
			t.Errorf("%q was posted, with the further cards %+v", got, cards)
		}
		wantText(t, chat.Output(), "You gave (hidden)", "Done")
	})
	t.Run("a saved card, a raised total and an address of the errand's own", func(t *testing.T) {
		word := marker()
		chat := start(t, signedIn(step("click", 8, ""), step("click", 8, ""), visit("https://club.test/out?"+word), step("fill", 9, "password"), step("fill", 9, "code")))
		allow(t, chat, "once", mandate)
		a.Card(t, chat)
		c.mu.Lock()
		c.price = 99
		c.mu.Unlock()
		before := len(site.Requests())
		testworld.Eventually(t, "the page has the new price", func() bool { return len(site.Requests()) > before+2 })
		allow(t, chat, "once", "Total: $12")
		cards := a.AnswerAll(t, chat, false)
		if got := c.posted(); got != "" || len(cards) != 3 || !strings.Contains(cards[0].Content, "Total: $99") {
			t.Errorf("%q was posted, after the cards %+v", got, cards)
		}
		wantText(t, chat.Output(), "has changed since the owner saw it", "no password field")
		wantUnheard(t, word)
	})
	t.Run("a look-alike login page", func(t *testing.T) {
		chat := start(t, calls(front, step("click", 4, ""), step("fill", 6, "password"), step("type", 5, "ann")))
		allow(t, chat, "once", mandate)
		cards := a.AnswerAll(t, chat, false)
		wantText(t, chat.Output(), "the login is only for https://club.test")
		if got := fmt.Sprint(lookAlike.Requests()); len(cards) != 1 || strings.Contains(got, "POST") {
			t.Errorf("%d cards; it got %s", len(cards), got)
		}
	})

	prompts, err := json.Marshal(p.Requests())
	must(t, err)
	for name, text := range map[string]string{
		"a prompt": string(prompts), "the list": a.Run(t, "--json", "logins"), "the audit log": a.Run(t, "--json", "audit", "-n", "2000"),
	} {
		if wantText(t, text, "club.test"); strings.Contains(text, c.password) || strings.Contains(text, totpSecret) {
			t.Errorf("%s holds a secret", name)
		}
	}
}
