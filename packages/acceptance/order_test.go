package acceptance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"bailey/packages/api"
	"bailey/packages/connectors/wallet/issuertest"
	"bailey/packages/llm"
	"bailey/packages/testworld"
	"bailey/packages/testworld/script"
)

// orders is the part of TestAnErrandBrowses that pays, at a shop whose card fields are in another site's frame.
func orders(t *testing.T, a *testworld.Appliance, p *play) {
	host, password, issuer := marker()+".test", marker(), new(issuertest.Issuer)
	var placed atomic.Int32
	shop := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch {
		case r.URL.Path == "/card": // 7 to 9
			fmt.Fprint(w, `<input aria-label=Number autocomplete=cc-number id=n oninput="parent.postMessage(0, '*')">
				<input aria-label=Expiry autocomplete=cc-exp><input aria-label=CVC autocomplete=cc-csc>
				<script>onmessage = async () => document.body.append(await (await fetch('/charge', {method: 'POST', body: n.value})).text())</script>`)
		case r.URL.Path == "/charge":
			number, _ := io.ReadAll(r.Body)
			if placed.Add(1); issuer.Charge(string(number), 1250) {
				fmt.Fprintf(w, "Charged %s", number)
			}
		case r.URL.Path == "/tea", r.URL.Path == "/rum":
			fmt.Fprintf(w, `<p id=total>Total: $12.50</p><button onclick="frames[0].postMessage(0, '*')">Buy</button><iframe src=https://cards.test/card></iframe>
				<script>onmessage = () => { if (%t) total.innerText = 'Total: $92.50' }</script>`, r.URL.Path == "/rum") // 6
		case r.URL.Path == "/piano":
			fmt.Fprint(w, `<p>Total: $5,000.00</p><form method=post action=/charge><button>Buy</button></form>`)
		case r.PostFormValue("password") == password:
			fmt.Fprint(w, `<a href=/tea>Tea</a><a href=/rum>Rum</a><a href=/piano>Piano</a>`) // 3 to 5
		default:
			fmt.Fprint(w, `<form method=post><input aria-label=Password type=password name=password><button>Sign in</button></form>`)
		}
	})
	testworld.Serve(t, host, shop)
	testworld.Serve(t, "cards.test", shop)
	testworld.Serve(t, "issuer.test", issuer)
	a.Pipe(t, password, "logins", "add", host, "ann")
	defer a.Run(t, "logins", "remove", host, "ann")
	a.Pipe(t, issuertest.Key+"\n", "connect", "wallet", "--url", "https://issuer.test")
	defer a.Run(t, "connect", "remove", "wallet", "usd")
	a.Run(t, "money", "payees", "add", host) // an order asks all the same
	defer a.Run(t, "money", "payees", "remove", host)
	a.Run(t, "money", "budget", "--currency", "usd", "--confirm", "50")
	defer a.Run(t, "money", "budget", "--currency", "usd", "--confirm", "0")

	pay := func(total string) llm.Message {
		return browse(api.BrowserStep{Verb: "pay", Ref: 6, Text: total, Currency: "USD"})
	}
	buy := func(item, wantCards int, wantPlaced int32, steps ...llm.Message) (string, []api.Card) {
		t.Helper()
		answer, cards := p.turn(t, "Buy it.", scene{
			agent: calls(script.Call("mandate", map[string]string{"site": host, "brief": "Buy it."})),
			errand: append(calls(visit("https://"+host), browse(api.BrowserStep{Verb: "fill", Ref: 1, Text: "password"}),
				browse(api.BrowserStep{Verb: "click", Ref: item})), steps...),
		}, true)
		if len(cards) != wantCards || placed.Load() != wantPlaced {
			t.Fatalf("%d orders, with the cards %+v:\n%s", placed.Load(), cards, answer)
		}
		return answer, cards
	}
	answer, _ := buy(5, 1, 0, pay("$5"), pay("$5,000.00"))
	wantText(t, answer, "does not state that total", "over the budget")
	answer, _ = buy(4, 2, 0, pay("$12.50"))
	wantText(t, answer, "the order was not placed")
	answer, cards := buy(3, 2, 1, pay("$12.50"), browse(api.BrowserStep{Verb: "wait", Text: "Charged"}))
	wantText(t, answer, "Charged (hidden)")
	wantText(t, cards[1].Content, "Merchant: "+host, "12.50 USD", "single-use", "goes to https://cards.test")

	prompts, err := json.Marshal(p.Requests())
	must(t, err)
	seen, charged := string(prompts)+a.Run(t, "--json", "audit", "-n", "2000"), int64(0)
	for _, card := range issuer.Cards() {
		if charged += card.Charged; strings.Contains(seen, card.Number) || card.Status == "active" {
			t.Errorf("a card was seen, or can still be used: %+v", card)
		}
	}
	if charged != 1250 || strings.Contains(seen, password) {
		t.Errorf("%d cents were charged, or the password was seen", charged)
	}
}
