// Package driver drives Chromium over a pipe. It shows a page as text, made
// from its accessibility tree, and acts on it with a few verbs. Its caller gets
// no DOM, script or cookie.
package driver

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"

	"bailey/packages/clip"
)

// Flags are Chromium's arguments, but for its profile's folder. It reads
// descriptor 3 and writes descriptor 4.
var Flags = []string{
	"--remote-debugging-pipe", "--site-per-process", "--window-size=1280,900",
	"--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-breakpad", "--mute-audio",
	"--disable-features=BackForwardCache",
}

const (
	maxTabs    = 4
	maxTracked = 1000 // frames, and loads
	maxNotes   = 5

	quiet   = 300 * time.Millisecond // with nothing loading, after which a page has settled
	loading = 20 * time.Second       // after which it is shown as it is
)

// A Browser is one Chromium. Its methods must be called one at a time, but for Screen.
type Browser struct {
	conn
	view    view
	secrets []string
	filled  []field
	typed   string // by the owner, in the field that has the focus

	state   sync.Mutex        // guards what events change:
	tabs    []target          // the one in front last
	frames  map[string]string // the session of each frame that has a process of its own
	loads   map[string]bool   // the frames and requests that began to load in this step
	busy    time.Time         // when one last began or ended
	notes   []string          // what happened beside the page
	chooser element           // the file field that last asked for a file
	offered string            // the address of the last download that a page began
}

// A target is a frame, and the session that reaches it.
type target struct{ session, frame string }

var autoAttach = args{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true}

// Attach takes over a Chromium that was started with Flags. Closing from ends it.
func Attach(ctx context.Context, from io.Reader, to io.Writer) (*Browser, error) {
	b := &Browser{frames: map[string]string{}, loads: map[string]bool{}}
	b.to, b.gone, b.waiting = to, make(chan struct{}), map[int]chan message{}
	go b.listen(from, b.event)
	if err := b.call(ctx, "", "Browser.setDownloadBehavior", args{"behavior": "deny", "eventsEnabled": true}, nil); err != nil {
		return nil, err
	}
	if err := b.call(ctx, "", "Target.setAutoAttach", autoAttach, nil); err != nil {
		return nil, err
	}
	tab, err := b.front(ctx)
	if err == nil {
		_, err = b.document(ctx, tab) // a renderer runs
	}
	return b, err
}

// Gone is closed when Chromium has ended.
func (b *Browser) Gone() <-chan struct{} { return b.gone }

// front returns the newest tab, and opens one if there is none.
func (b *Browser) front(ctx context.Context) (target, error) {
	for {
		b.state.Lock()
		tabs := slices.Clone(b.tabs)
		b.state.Unlock()
		if len(tabs) > 0 {
			return tabs[len(tabs)-1], nil
		}
		if err := b.call(ctx, "", "Target.createTarget", args{"url": "about:blank"}, nil); err != nil {
			return target{}, err
		}
	}
}

func (b *Browser) event(m message) {
	var e struct {
		SessionID, FrameID, RequestID, TargetID, Type, Message, URL, Disposition string
		BackendNodeID                                                            int
		TargetInfo                                                               struct{ TargetID, Type string }
	}
	if json.Unmarshal(m.Params, &e) != nil || len(e.SessionID+e.FrameID+e.RequestID+e.TargetInfo.TargetID) > 256 {
		return
	}
	switch m.Method {
	case "Target.attachedToTarget":
		b.attached(target{e.SessionID, e.TargetInfo.TargetID}, e.TargetInfo.Type)
	case "Target.detachedFromTarget":
		b.detached(target{e.SessionID, e.TargetID})
	case "Inspector.targetCrashed":
		b.crashed(m.Session)
	case "Page.frameRequestedNavigation": // on a slow machine the load starts much later
		if e.Disposition == "currentTab" {
			b.load(e.FrameID, true)
		}
	case "Page.frameStartedLoading":
		b.load(e.FrameID, true)
	case "Page.frameStoppedLoading", "Page.frameDetached":
		b.load(e.FrameID, false)
	case "Network.requestWillBeSent":
		if e.Type == "XHR" || e.Type == "Fetch" {
			b.load(e.RequestID, true)
		}
	case "Network.loadingFinished", "Network.loadingFailed":
		b.load(e.RequestID, false)
	case "Page.javascriptDialogOpening":
		b.Note("A dialog was accepted: " + e.Message)
		b.send(m.Session, "Page.handleJavaScriptDialog", args{"accept": true}, nil)
	case "Browser.downloadWillBegin":
		b.Note("The page offers a file. To save it, use the verb download with no ref.")
		b.state.Lock()
		b.offered = e.URL
		b.state.Unlock()
	case "Page.fileChooserOpened":
		b.state.Lock()
		b.chooser = element{target: target{m.Session, e.FrameID}, node: e.BackendNodeID}
		b.state.Unlock()
	}
}

// attached prepares a new tab or frame, which waits for that.
func (b *Browser) attached(t target, kind string) {
	defer b.send(t.session, "Runtime.runIfWaitingForDebugger", nil, nil)
	if kind != "page" && kind != "iframe" {
		return
	}
	b.send(t.session, "Page.enable", nil, nil)
	b.send(t.session, "Page.setInterceptFileChooserDialog", args{"enabled": true}, nil)
	b.send(t.session, "Network.enable", args{"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1}, nil)
	b.send(t.session, "Target.setAutoAttach", autoAttach, nil)
	var oldest target
	b.state.Lock()
	if b.busy = time.Now(); kind == "page" {
		if b.tabs = append(b.tabs, t); len(b.tabs) > maxTabs {
			oldest, b.tabs = b.tabs[0], b.tabs[1:]
		}
	} else if len(b.frames) < maxTracked {
		b.frames[t.frame] = t.session
	}
	b.state.Unlock()
	if oldest.frame != "" {
		b.send("", "Target.closeTarget", args{"targetId": oldest.frame}, nil)
	}
}

func (b *Browser) detached(t target) {
	b.state.Lock()
	defer b.state.Unlock()
	b.tabs = slices.DeleteFunc(b.tabs, func(tab target) bool { return tab == t })
	delete(b.loads, t.frame)
	if b.frames[t.frame] == t.session {
		delete(b.frames, t.frame)
	}
}

// crashed closes a tab whose process died, as it would never answer again.
func (b *Browser) crashed(session string) {
	b.state.Lock()
	tabs := slices.Clone(b.tabs)
	b.state.Unlock()
	for _, tab := range tabs {
		if tab.session == session {
			b.Note("The page crashed, and was closed.")
			b.send("", "Target.closeTarget", args{"targetId": tab.frame}, nil)
		}
	}
}

func (b *Browser) load(id string, begins bool) {
	b.state.Lock()
	defer b.state.Unlock()
	if begins && len(b.loads) < maxTracked {
		b.loads[id], b.busy = true, time.Now()
	} else if b.loads[id] {
		delete(b.loads, id)
		b.busy = time.Now()
	}
}

// Note adds a remark to the next snapshot.
func (b *Browser) Note(text string) {
	b.state.Lock()
	defer b.state.Unlock()
	if len(b.notes) < maxNotes {
		b.notes = append(b.notes, clip.Middle(text, 64<<10))
	}
}

// act runs do, and waits until what it set off has loaded.
func (b *Browser) act(ctx context.Context, do func() error) error {
	b.state.Lock()
	clear(b.loads)
	b.state.Unlock()
	if err := do(); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < loading; {
		if err := b.sleep(ctx, quiet/6); err != nil {
			return err
		}
		b.state.Lock()
		settled := len(b.loads) == 0 && min(time.Since(b.busy), time.Since(start)) > quiet
		b.state.Unlock()
		if settled {
			return nil
		}
	}
	b.Note("The page is still loading.")
	return nil
}

func (b *Browser) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-b.gone:
		return ErrGone
	case <-time.After(d):
		return nil
	}
}
