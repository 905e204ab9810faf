// Package tab is an owner at the app in a real Chromium, with a virtual
// passkey. They use nothing but the keyboard.
package tab

import (
	"context"
	_ "embed"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"bailey/packages/testworld"
)

//go:embed probe.js
var probe string

// A Tab is the one tab of a browser of its own.
type Tab struct {
	testing.TB
	ctx context.Context
	key webauthn.AuthenticatorID
}

// New starts a browser. It takes the world's certificates, so that whatever it sends out is heard.
func New(t testing.TB) *Tab {
	ctx, closeTab := chromedp.NewContext(context.Background(), chromedp.WithAllocatorOptions(chromedp.NoSandbox, chromedp.IgnoreCertErrors,
		chromedp.Flag("use-fake-device-for-media-stream", true), chromedp.Flag("use-fake-ui-for-media-stream", true)))
	b := &Tab{TB: t, ctx: ctx}
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText")) // the browser may be gone
			t.Log("the page says:\n" + text)
		}
		closeTab()
	})
	b.Do(chromedp.EmulateViewport(Desktop.Width, Desktop.Height))
	Call(b, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: probe})
	Call(b, webauthn.Enable, webauthn.EnableParams{})
	b.key = Call(b, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}}).AuthenticatorID
	return b
}

// Link returns a new link that logs a browser in.
func Link(t testing.TB, a *testworld.Appliance) *url.URL {
	t.Helper()
	var open struct{ URL string }
	a.JSON(t, &open, "open")
	link, err := url.Parse(open.URL)
	if err != nil {
		t.Fatal(err)
	}
	return link
}

func (b *Tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// Do runs chromedp's own actions.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// Call makes a call of the DevTools protocol.
func Call[P, R any](b *Tab, command cdp.Command[P, R], params P) R {
	b.Helper()
	result, err := chromedp.Call(b.ctx, command, params)
	b.must(err)
	return result
}

// Eval returns an expression's value, or its promise's.
func Eval[T any](b *Tab, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%.200s: %v", expression, err)
	}
	return value
}

// Until waits for a condition. A script's error or a breach of the content security policy fails the test.
func (b *Tab) Until(condition string) {
	b.Helper()
	testworld.Eventually(b, condition, func() bool {
		state, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`probe.fault || ((`+condition+`) ? "met" : "")`)) // the page may be loading
		if state != "" && state != "met" {
			b.Fatalf("while waiting until %s: %s", condition, state)
		}
		return state == "met"
	})
}

// Open loads an address afresh.
func (b *Tab) Open(address string) {
	b.Helper()
	b.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
	b.Until(`probe.drawn()`)
}

// Go shows a page of the app, such as "money/budgets".
func (b *Tab) Go(path string) {
	b.Helper()
	Eval[bool](b, fmt.Sprintf(`history.replaceState(null, "", %q), dispatchEvent(new Event("hashchange"))`, "#/"+path))
	b.Until(`probe.drawn()`)
}

// Sees waits until a visible element holds text.
func (b *Tab) Sees(selector, text string) {
	b.Helper()
	b.Until(fmt.Sprintf(`probe.visible(%q).some(e => e.innerText.includes(%q))`, selector, text))
}

// Misses waits until no visible element holds text.
func (b *Tab) Misses(selector, text string) {
	b.Helper()
	b.Until(fmt.Sprintf(`!probe.visible(%q).some(e => e.innerText.includes(%q))`, selector, text))
}

// Press waits for the control with a label, which the Tab key must be able to reach, and presses its key.
func (b *Tab) Press(label string) {
	b.Helper()
	b.Until(fmt.Sprintf(`probe.focus(probe.control(%q))`, label))
	if Eval[bool](b, `document.activeElement.matches("input")`) {
		b.Do(chromedp.KeyEvent(" "))
		return
	}
	b.Enter()
}

// Enter presses that key as a keyboard does: with its character, which the page can then prevent.
func (b *Tab) Enter() {
	b.Helper()
	Call(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	Call(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyUp", Key: "Enter", WindowsVirtualKeyCode: 13})
}

// Type replaces a field's text. A last "\r" is Enter. In a select it picks the option that begins so.
func (b *Tab) Type(selector, keys string) {
	b.Helper()
	b.Until(fmt.Sprintf(`probe.focus(probe.visible(%q).at(-1))`, selector))
	keys, enter := strings.CutSuffix(keys, "\r")
	if Eval[bool](b, `document.activeElement.matches("select, [type^=date]")`) {
		b.Do(chromedp.KeyEvent(keys))
	} else {
		Call(b, input.InsertText, input.InsertTextParams{Text: keys})
	}
	if enter {
		b.Enter()
	}
}

// Verifies says whether the passkey knows the finger that touches it.
func (b *Tab) Verifies(ok bool) {
	Call(b, webauthn.SetUserVerified, webauthn.SetUserVerifiedParams{AuthenticatorID: b.key, IsUserVerified: ok})
}
