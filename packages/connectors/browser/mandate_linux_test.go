package browser

import (
	"errors"
	"strings"
	"testing"

	"bailey/packages/api"
	"bailey/packages/connectors/browser/driver"
)

// The mandate has no browser, so a step that got past the guard would panic.
func TestTypingAsksOnceThePasswordIsGiven(t *testing.T) {
	for _, at := range []stage{entering, signedIn} {
		for _, text := range []string{"2", "\n"} {
			m := &mandate{stage: at}
			if err := m.unasked(t.Context(), api.BrowserStep{Verb: "type", Ref: 1, Text: text}); !errors.Is(err, errNeedsCard) {
				t.Errorf("typing %q at stage %d: %v", text, at, err)
			}
		}
	}
}

func TestEachStepsCardOpensWithTheRiskOfAnOrder(t *testing.T) {
	m := &mandate{login: api.SiteLogin{Site: "https://shop.test", User: "ann"}}
	for _, in := range []api.BrowserStep{
		{Verb: "go", URL: "https://shop.test/buy"}, {Verb: "click"}, {Verb: "fill", Text: "code"},
		{Verb: "select", Text: "Large"}, {Verb: "type", Text: "two"}, {Verb: "type", Text: "two", Submit: true},
	} {
		e, err := m.describe(in, driver.Facts{Role: "textbox", Name: "Amount"}, driver.Page{URL: "https://shop.test/"})
		if err != nil || !strings.HasPrefix(e.Text, mayOrder) || !strings.Contains(e.Summary+e.Text, in.URL+in.Text) {
			t.Errorf("%+v has the card %+v: %v", in, e, err)
		}
		if e.Once == in.Submit || strings.Contains(e.Text, mayRepeat) != in.Submit {
			t.Errorf("only a sent message takes a grant, and says so, but %+v has %+v", in, e)
		}
	}
}
