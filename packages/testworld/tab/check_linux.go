package tab

import (
	"flag"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// A Screen is a window's size and colours.
type Screen struct {
	Name          string
	Width, Height int64
	Scheme        string
}

// The screens on which pages are checked.
var (
	Desktop = Screen{"desktop", 1280, 800, "light"}
	Phone   = Screen{"phone", 375, 760, "light"}
)

// Dark returns s in the dark.
func (s Screen) Dark() Screen {
	s.Scheme = "dark"
	return s
}

// Thorough reports whether the tests run with -artifacts, and so check and picture every screen.
func Thorough() bool { return flag.Lookup("test.artifacts").Value.String() == "true" }

// Show puts the page on a screen.
func (b *Tab) Show(s Screen) {
	b.Helper()
	b.Do(chromedp.EmulateViewport(s.Width, s.Height))
	Call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: s.Scheme}}})
}

const audit = `axe.run({preload: false, iframes: false, resultTypes: ["violations"]}).then(({violations}) => probe.flaws().concat(violations
	.filter(({impact}) => impact === "serious" || impact === "critical").flatMap(({id, nodes}) => nodes.map((n) => id + ": " + n.html + " " + n.failureSummary))))`

// Check fails if the page does not fit, has a control that no key reaches, or has what axe-core finds serious.
func (b *Tab) Check(name string) {
	b.Helper()
	if Eval[bool](b, `!globalThis.axe`) {
		cache, err := os.UserCacheDir()
		b.must(err)
		axe, err := os.ReadFile(filepath.Join(cache, "bailey/axe/node_modules/axe-core/axe.min.js"))
		if err != nil {
			b.Fatalf("%v: run `make fixtures`", err)
		}
		Eval[bool](b, string(axe)+";true")
	}
	if !Thorough() {
		b.audit(name)
		return
	}
	for _, s := range []Screen{Phone.Dark(), Phone, Desktop.Dark(), Desktop} {
		b.Show(s)
		file := strings.NewReplacer("/", "-", " ", "-").Replace(name) + "." + s.Name + "-" + s.Scheme
		b.audit(file)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.must(err)
		b.must(os.WriteFile(filepath.Join(b.ArtifactDir(), file+".png"), picture, 0o600))
	}
}

func (b *Tab) audit(name string) {
	b.Helper()
	for _, flaw := range Eval[[]string](b, audit) {
		b.Errorf("%s: %.600s", name, flaw)
	}
}
