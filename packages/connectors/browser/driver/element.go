package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A document is what one frame has loaded.
type document struct {
	target
	loader, url, origin string
}

// An element is what a reference stands for. It is the same one only while all of this is.
type element struct {
	target
	loader     string
	node       int
	role, name string
}

type frameTree struct {
	Frame       struct{ ID, LoaderID, URL, SecurityOrigin string }
	ChildFrames []frameTree
}

func (b *Browser) document(ctx context.Context, t target) (document, error) {
	var out struct{ FrameTree frameTree }
	if err := b.call(ctx, t.session, "Page.getFrameTree", nil, &out); err != nil {
		return document{}, err
	}
	for trees := []frameTree{out.FrameTree}; len(trees) > 0; trees = append(trees[1:], trees[0].ChildFrames...) {
		if f := trees[0].Frame; f.ID == t.frame {
			return document{t, f.LoaderID, f.URL, f.SecurityOrigin}, nil
		}
	}
	return document{}, fmt.Errorf("%w: the frame is gone", errRefused)
}

// world returns a context in which the page's scripts have changed nothing.
func (b *Browser) world(ctx context.Context, t target) (int, error) {
	var out struct{ ExecutionContextID int }
	err := b.call(ctx, t.session, "Page.createIsolatedWorld", args{"frameId": t.frame, "worldName": "driver"}, &out)
	return out.ExecutionContextID, err
}

// script calls one of the driver's own functions, and decodes what it returns into out.
func (b *Browser) script(ctx context.Context, t target, on args, function string, out any, values ...any) error {
	arguments := []args{}
	for _, v := range values {
		arguments = append(arguments, args{"value": v})
	}
	on["functionDeclaration"], on["arguments"], on["returnByValue"] = function, arguments, true
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{}
	}
	if err := b.call(ctx, t.session, "Runtime.callFunctionOn", on, &reply); err != nil {
		return err
	} else if reply.ExceptionDetails != nil {
		return errRefused
	}
	return json.Unmarshal(reply.Result.Value, out)
}

// inFrame calls a function in a frame.
func (b *Browser) inFrame(ctx context.Context, t target, function string, out any, values ...any) error {
	world, err := b.world(ctx, t)
	if err != nil {
		return err
	}
	return b.script(ctx, t, args{"executionContextId": world}, function, out, values...)
}

// A handle is an element that was found to be as a snapshot showed it.
type handle struct {
	element
	object, origin string
}

// find refuses a reference whose element was removed, replaced or renamed.
func (b *Browser) find(ctx context.Context, ref int) (handle, error) {
	e, ok := b.view.elements[ref]
	if !ok {
		return handle{}, fmt.Errorf("the page has no element %d now: read it again", ref)
	}
	h, err := b.resolve(ctx, e)
	if errors.Is(err, errRefused) {
		return h, fmt.Errorf("element %d has changed or is gone, so nothing was done: read the page again", ref)
	}
	return h, err
}

// object returns what stands for e in the driver's own world.
func (b *Browser) object(ctx context.Context, e element) (string, error) {
	world, err := b.world(ctx, e.target)
	if err != nil {
		return "", err
	}
	var found struct{ Object struct{ ObjectID string } }
	err = b.call(ctx, e.session, "DOM.resolveNode", args{"backendNodeId": e.node, "executionContextId": world}, &found)
	return found.Object.ObjectID, err
}

func (b *Browser) resolve(ctx context.Context, e element) (h handle, _ error) {
	object, err := b.object(ctx, e)
	if err != nil {
		return h, err
	}
	var now struct{ Nodes []node }
	if err := b.call(ctx, e.session, "Accessibility.getPartialAXTree", args{"objectId": object, "fetchRelatives": false}, &now); err != nil {
		return h, err
	}
	// A new process numbers its nodes afresh, so the document is checked too, and last.
	doc, err := b.document(ctx, e.target)
	if err == nil && (len(now.Nodes) == 0 || now.Nodes[0].Ignored || now.Nodes[0].element(doc) != e) {
		err = errRefused
	}
	return handle{e, object, doc.origin}, err
}

// try calls a function on h that returns why it could not do its work, or "".
func (b *Browser) try(ctx context.Context, h handle, function string, values ...any) error {
	var problem string
	if err := b.script(ctx, h.target, args{"objectId": h.object}, function, &problem, values...); err != nil || problem == "" {
		return err
	}
	return errors.New(b.line(problem, maxValue))
}
