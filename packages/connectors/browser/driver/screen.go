package driver

import (
	"context"
	"errors"
	"unicode/utf8"

	"bailey/packages/api"
)

// What the owner sees and does. None of it is for the errand.

const maxScreen = 1 << 20

// Screen returns a picture of the tab in front. It may be called during any other method.
func (b *Browser) Screen(ctx context.Context) (api.Screen, error) {
	tab, err := b.front(ctx)
	if err != nil {
		return api.Screen{}, err
	}
	var shot struct{ Data []byte }
	if err := b.call(ctx, tab.session, "Page.captureScreenshot", args{"format": "jpeg", "quality": 60}, &shot); err != nil {
		return api.Screen{}, err
	} else if len(shot.Data) > maxScreen {
		return api.Screen{}, errors.New("the page's picture is too large to show")
	}
	doc, err := b.document(ctx, tab)
	return api.Screen{JPEG: shot.Data, URL: doc.url}, err
}

// Centre brings an element to the middle of the screen, for a picture.
func (b *Browser) Centre(ctx context.Context, ref int) error {
	return b.on(ctx, ref, func(h handle) error {
		return b.try(ctx, h, `function () { this.scrollIntoView({block: "center", behavior: "instant"}); return "" }`)
	})
}

var keyCodes = map[string]int{
	"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Delete": 46,
}

func keyEvents(key string) []args {
	down := args{"type": "keyDown", "key": key, "code": key, "windowsVirtualKeyCode": keyCodes[key]}
	if key == "Enter" {
		down["text"] = "\r"
	}
	return []args{down, {"type": "keyUp", "key": key, "code": key, "windowsVirtualKeyCode": keyCodes[key]}}
}

func clickEvents(x, y float64) []args {
	mouse := func(event, button string) args {
		return args{"type": event, "x": x, "y": y, "button": button, "clickCount": 1}
	}
	return []args{mouse("mouseMoved", "none"), mouse("mousePressed", "left"), mouse("mouseReleased", "left")}
}

// Input does what the owner did. Call HideTyped after the last.
func (b *Browser) Input(ctx context.Context, in api.Input) error {
	tab, err := b.front(ctx)
	switch {
	case err != nil:
		return err
	case in.Kind == "click":
		b.HideTyped()
		return b.input(ctx, tab, "Input.dispatchMouseEvent", clickEvents(in.X, in.Y)...)
	case in.Kind == "scroll":
		return b.input(ctx, tab, "Input.dispatchMouseEvent", args{"type": "mouseWheel", "x": in.X, "y": in.Y, "deltaX": 0, "deltaY": in.Down})
	case in.Kind == "text":
		b.typed += in.Text
		return b.input(ctx, tab, "Input.insertText", args{"text": in.Text})
	case in.Kind != "key" || keyCodes[in.Text] == 0:
		return errors.New("an input is a click, a scroll, text, or one of the keys Enter, Tab, Backspace, Delete, Escape and the arrows")
	case in.Text == "Backspace":
		_, last := utf8.DecodeLastRuneInString(b.typed)
		b.typed = b.typed[:len(b.typed)-last]
	default:
		b.HideTyped()
	}
	return b.input(ctx, tab, "Input.dispatchKeyEvent", keyEvents(in.Text)...)
}

// HideTyped makes a secret of what the owner last typed, unless it is so short that any page has it.
func (b *Browser) HideTyped() {
	if len(b.typed) >= 4 {
		b.Hide(b.typed)
	}
	b.typed = ""
}
