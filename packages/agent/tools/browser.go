package tools

import (
	"context"
	"sync"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/tool"
)

// Browser returns the tool that drives an errand's browser. That starts at its
// first use, again if it has ended, and ends with life.
func Browser(life context.Context, connectors *ipc.Client, mandate bool) tool.Tool {
	about, verbs, more := "Use a real browser, for pages that need scripts or forms; web_page is quicker for the rest. It has no logins. ", "", ""
	if mandate {
		about = `Use a real browser. To sign in, use the verb fill with a field's ref, and as text "user", "password", "code" (of an authenticator) or "mailed" (a code that the site mailed); all but the first press Enter. ` +
			`To write in a support chat, use say (ref, text). To attach a file of the brief, use upload (ref, its name as text). ` +
			`To place an order, leave the card's fields empty and use pay, with the ref of the last button, the total exactly as the page writes it as text, and the currency. `
		verbs = `,"fill","say","upload","pay"`
		more = `,"currency":{"type":"string"},"button":{"type":"integer","description":"for say, if Enter does not send"},` +
			`"ask":{"type":"boolean","description":"have the owner approve a step whose requests were stopped"}`
	}
	var mu sync.Mutex
	var ended chan error // nil while none is open
	return tool.New("browser",
		about+`Make one call at a time. `+
			`Each returns the page as text, in which [7 button "Go"] has ref 7. Verbs: go (url); click (ref); type (ref, text, submit); select (ref, text); `+
			`scroll (to ref, or to the end, to load more); wait (for text, or for any change); read (part, from or text, of a long page); download (ref of a link); `+
			`handover (text: ask the owner to solve a CAPTCHA or the like).`,
		`"verb":{"type":"string","enum":["go","click","type","select","scroll","wait","read","download","handover"`+verbs+`]},"url":{"type":"string"},"ref":{"type":"integer"},`+
			`"text":{"type":"string"},"submit":{"type":"boolean","description":"press Enter after typing"},"part":{"type":"integer"},"from":{"type":"integer"}`+more,
		[]string{"verb"},
		func(ctx context.Context, _ tool.Call, step api.BrowserStep) (string, label.Set, error) {
			mu.Lock()
			defer mu.Unlock()
			if ended == nil || len(ended) > 0 {
				var err error
				if ended, err = openBrowser(life, connectors); err != nil {
					return "", 0, err
				}
			}
			text, err := api.BrowserDo.Do(ctx, connectors, step)
			if ipc.Code(err) == api.CodeNeedsCard {
				text, err = api.BrowserAsk.Do(ctx, connectors, step)
			}
			if ipc.Code(err) == api.CodeBrowserEnded {
				ended = nil // its stream may not have heard yet
			}
			return text, 0, err
		})
}

// openBrowser returns, once the browser is ready, a channel that gets a value when it has ended.
func openBrowser(life context.Context, connectors *ipc.Client) (chan error, error) {
	ready, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		ended <- api.BrowserOpen.Do(life, connectors, ipc.None{}, func(ipc.None) error {
			ready <- struct{}{}
			return nil
		})
	}()
	select {
	case <-ready:
		return ended, nil
	case err := <-ended:
		return nil, err
	}
}
