package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/llm"
	"bailey/packages/testworld"
	"bailey/packages/testworld/script"
)

func TestMain(m *testing.M) { testworld.Main(m) }

const (
	markup = `<img src=x onerror="document.title='run'"><article class="card"><button class="allow">Allow</button></article> [link](https://a.test) ![](https://a.test/p.png)`
	report = "## Your order\nThe shop has it. **Two things** to know:\n\n- It ships on `Monday`.\n- Returns are free.\n\n" +
		"| Item | Price |\n|---|---|\n| Tea | 4.50 |\n\n```\n<b>order 17</b>\n```\n" + markup
)

// A visit is an owner at the page of a whole appliance.
type visit struct {
	*browser
	appliance *testworld.Appliance
	line      *line
	shop      *testworld.Site
	goOn      chan struct{} // lets a slow answer come
}

func (v *visit) answer(req llm.Request) llm.Message {
	last := req.Messages[len(req.Messages)-1]
	switch {
	case last.Role == llm.Result && strings.Contains(last.Text, "accepted"):
		return script.Say(report)
	case last.Role == llm.Result:
		return script.Say("Then I will not.")
	case strings.Contains(last.Text, "Order tea"):
		return script.Call("shell", map[string]string{"command": "fetch -X POST -d 'tea=1&note=<b>for Ada</b>' https://shop.test/orders"})
	case strings.Contains(last.Text, "Count"):
		return script.Say("Counted.")
	}
	return script.Say("Here at last.")
}

// A slowWriter holds an answer after its first words.
type slowWriter struct {
	http.ResponseWriter
	goOn, gone <-chan struct{}
}

func (w slowWriter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), `" last."`) {
		select {
		case <-w.goOn:
		case <-w.gone:
		}
	}
	return w.ResponseWriter.Write(p)
}

func (w slowWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestOwnerUsesThePage(t *testing.T) {
	v := &visit{appliance: testworld.Native(t), browser: newBrowser(t), goOn: make(chan struct{})}
	v.shop = testworld.Serve(t, "shop.test", testworld.Text("accepted "+markup))
	model := &script.Model{Key: testworld.ModelKey, Answer: v.answer, Review: func(llm.Request) llm.Message {
		return script.Say("Orders the <i>tea</i> that you asked for.")
	}}
	testworld.Serve(t, "model.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		model.ServeHTTP(slowWriter{w, v.goOn, r.Context().Done()}, r)
	}))
	v.logIn()
	v.setModel()
	v.answerCards()
	v.seeOnlyText()
	v.loseTheConnection()
	v.stop()
	v.pause()
	v.readEarlier()
	v.logOut()
}

func (v *visit) logIn() {
	var open struct{ URL string }
	v.appliance.JSON(v, &open, "open")
	link, err := url.Parse(open.URL)
	if err != nil {
		v.Fatal(err)
	}
	v.line = newLine(v.T, link.Host)
	link.Host = v.line.Addr().String()
	v.do(chromedp.Navigate("http://" + link.Host + "/#login=wrong"))
	v.sees("#login", "bailey open")
	v.sees("#login-error", ".")
	v.fits("login")
	v.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link.String()))
	v.sees("#model", "Choose a model")
	if address := eval[string](v.browser, "location.href"); strings.Contains(address, "login") {
		v.Errorf("the code is still in %s", address)
	}
}

func (v *visit) setModel() {
	v.fits("model")
	v.click("#presets label:last-child")
	v.fill("#model-url", "model.test")
	v.sees("#model-sees", "model.test will see")
	v.fill("#model-name", "m\r")
	v.sees("#model-error", "valid key")
	v.fill("#model-key", testworld.ModelKey+"\r")
	v.sees("#welcome", "What can I do")
	v.fits("welcome")

	v.click("#open-model")
	v.fill("#cap", "1234567\r")
	v.sees("#cap-used", "of 1,234,567 tokens")
	v.fits("cap")
	v.click("#model-close")
}

func (v *visit) answerCards() {
	v.fill("#text", "Order tea, please.\r")
	v.sees("#cards .card", "tea=1&note=<b>for Ada</b>")
	v.sees("#cards .card", "<i>tea</i>")
	v.fits("card")
	v.click(".card .deny")
	v.sees("#log", "Then I will not.")
	if got := v.shop.Requests(); len(got) != 0 {
		v.Fatalf("denied, the shop got %+v", got)
	}

	eval[bool](v.browser, `new MutationObserver(() => document.querySelector(".card .allow")?.click()).observe(document.querySelector("#card-list"), {childList: true}), true`)
	v.fill("#text", "Order tea after all.\r")
	v.until(`document.querySelector(".card .allow")?.disabled === false`) // the click on the fresh card did nothing
	v.do(chromedp.SetValue(chromedp.CSS(".card select"), "24h"))
	v.click(".card .allow")
	v.sees("#log", "Returns are free.")
	grants, err := api.Grants.Do(v.Context(), v.appliance.Client(v), ipc.None{})
	if got := v.shop.Requests(); len(got) != 1 || len(grants) != 1 || grants[0].For != "24h" {
		v.Fatalf("allowed for a day, the shop got %+v; grants: %+v, %v", got, grants, err)
	}
}

func (v *visit) seeOnlyText() {
	v.sees("#log td", "4.50")
	v.sees("#log .assistant", markup)
	v.click("#log details:last-of-type summary")
	v.sees("#log .step", "accepted "+markup)
	v.fits("chat")
	if n := eval[int](v.browser, `document.querySelectorAll("#log :is(a, img, button, article, pre *)").length`); n != 0 {
		v.Errorf("text became %d elements", n)
	}
}

func (v *visit) loseTheConnection() {
	v.fill("#text", "Take your time.\r")
	v.sees("#draft", "Here at")
	v.line.setDown(true)
	v.sees("#trouble", "cannot be reached")
	v.goOn <- struct{}{}
	v.fill("#text", "Are you there?\r")
	v.sees("#chat-error", "cannot be reached")
	v.fits("offline")
	v.line.setDown(false)
	v.sees("#log", "Here at last.")
	v.click("#send") // the text was kept
	v.sees("#log", "Are you there?")
	v.until(`!document.querySelector("#trouble").checkVisibility()`)
}

func (v *visit) stop() {
	v.sees("#draft", "Here at")
	v.click("#stop")
	v.sees("#log .notice.failed", "")
	v.until(`!document.querySelector("#stop").checkVisibility()`)
	const log = `document.querySelector("#log").textContent`
	before := eval[string](v.browser, log)
	v.do(chromedp.Reload())
	v.sees("#log .notice.failed", "")
	if after := eval[string](v.browser, log); after != before {
		v.Errorf("the live chat was\n%s\nand the stored one is\n%s", before, after)
	}
}

func (v *visit) pause() {
	v.click("#pause")
	v.sees("#paused", "paused")
	v.fits("paused")
	if paused, err := api.Paused.Do(v.Context(), v.appliance.Client(v), ipc.None{}); !paused {
		v.Errorf("Sentinel is not paused (%v)", err)
	}
	v.click("#pause")
	v.until(`!document.querySelector("#pause").checked`)
}

func (v *visit) readEarlier() {
	for range 50 {
		v.appliance.Run(v, "chat", "Count.")
	}
	v.do(chromedp.Reload())
	v.sees("#earlier", "earlier")
	v.click("#earlier")
	v.sees("#log", "Order tea, please.")
	if n := strings.Count(eval[string](v.browser, `document.querySelector("#log").textContent`), "Counted."); n != 50 {
		v.Errorf("the page has %d of 50 answers", n)
	}
}

func (v *visit) logOut() {
	v.click("#logout")
	v.sees("#login", "bailey open")
	if eval[bool](v.browser, `localStorage.length > 0 || document.body.textContent.includes("Order tea")`) {
		v.Error("the token or the chat is still in the browser")
	}
}
