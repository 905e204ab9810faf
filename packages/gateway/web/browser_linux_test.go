package web_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"bailey/packages/testworld"
)

// A browser is a tab of a real Chromium.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	ctx, cancel := context.WithTimeout(context.Background(), 2*testworld.Patience)
	t.Cleanup(cancel)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(chromedp.NoSandbox, chromedp.WindowSize(1280, 800)))
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText")) // the browser may be gone
			t.Log("the page says:\n" + text)
		}
		closeTab()
	})
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func eval[T any](b *browser, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

// sees waits until a visible element holds text.
func (b *browser) sees(selector, text string) {
	b.Helper()
	b.until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))`, selector, text))
}

func (b *browser) until(condition string) {
	b.Helper()
	testworld.Eventually(b, condition, func() bool {
		ok, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition)) // the page may be loading
		return ok
	})
}

func (b *browser) click(selector string) {
	b.Helper()
	b.do(chromedp.WaitEnabled(chromedp.CSS(selector)), chromedp.Click(chromedp.CSS(selector)))
}

// fill replaces a field's text by typing. A "\r" is Enter.
func (b *browser) fill(selector, keys string) {
	b.Helper()
	b.until(fmt.Sprintf(`(e => e.checkVisibility() && (e.focus(), e.select(), true))(document.querySelector(%q))`, selector))
	b.do(chromedp.KeyEvent(keys))
}

// fits checks that the page fits a phone and a desktop. `go test -artifacts` keeps its pictures.
func (b *browser) fits(name string) {
	b.Helper()
	for _, screen := range []struct {
		width, height int64
		scheme        string
	}{{360, 740, "dark"}, {1280, 800, "light"}} {
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		if err != nil {
			b.Fatal(err)
		}
		if eval[bool](b, `[...document.querySelectorAll("html, main, #scroller, #cards, .card")].some(e => e.scrollWidth > e.clientWidth)`) {
			b.Errorf("%s is wider than %d pixels", name, screen.width)
		}
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		if err == nil {
			err = os.WriteFile(filepath.Join(b.ArtifactDir(), name+"-"+screen.scheme+".png"), picture, 0o600)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

// A line leads to the appliance, and can go down.
type line struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
	down  bool
}

func newLine(t *testing.T, to string) *line {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	l := &line{Listener: listener}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			l.join(near, to)
		}
	}()
	return l
}

func (l *line) join(near net.Conn, to string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", to)
	if err != nil {
		near.Close()
		return
	}
	l.conns = append(l.conns, near)
	pass := func(dst, src net.Conn) {
		_, _ = io.Copy(dst, src) // it ends when the line is cut
		dst.Close()
	}
	go pass(near, far)
	go pass(far, near)
}

func (l *line) setDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
	for _, conn := range l.conns {
		conn.Close()
	}
}
