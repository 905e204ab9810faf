package egress

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"

	"bailey/packages/action"
)

// relayWebSocket passes frames both ways until one side ends.
func (x *exchange) relayWebSocket(ctx context.Context, server *link, resp *http.Response) error {
	dropHopHeaders(resp.Header)
	resp.Header["Connection"], resp.Header["Upgrade"] = []string{"Upgrade"}, []string{"websocket"}
	x.reply.head(resp.StatusCode, x.cleanHeader(resp.Header), 0)
	if err := x.reply.flush(); err != nil {
		return err
	}
	go func() {
		err := x.sendFrames(ctx, server)
		x.stopped.Store(&err)
		server.close()
	}()
	err := x.receiveFrames(ctx, server)
	if stopped := x.stopped.Load(); stopped != nil {
		if refusal, ok := errors.AsType[*action.Refusal](*stopped); ok {
			return writeFrame(x.client, refusalFrame(refusal), false)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func refusalFrame(refusal *action.Refusal) frame {
	const policyViolation = 1008
	reason := strings.ToValidUTF8(refusal.Reason[:min(len(refusal.Reason), maxControlFrame-2)], "")
	return frame{opClose, true, append(binary.BigEndian.AppendUint16(nil, policyViolation), reason...)}
}

// sendFrames decides each of the job's frames, pings and closes too.
func (x *exchange) sendFrames(ctx context.Context, server *link) error {
	dropping := false // the message under way
	for frames := (frameReader{in: x.client}); ; {
		f, err := frames.next()
		if err != nil {
			return err
		}
		if err := x.pass(ctx, f.data); err != nil {
			return err
		}
		if x.info.Site != "" && (f.op == opText || f.op == opBinary) {
			dropping = x.authorizeMessage(ctx, f.data) != nil
		}
		if dropping && !f.control() {
			continue
		}
		if err := writeFrame(server, f, true); err != nil {
			return err
		}
	}
}

// authorizeMessage decides a message of a mandate's browser, by its start. The socket outlives a refusal.
func (x *exchange) authorizeMessage(ctx context.Context, start []byte) error {
	a := x.action
	a.Summary, a.Payload, a.Size = "MESSAGE", start, int64(len(start))
	return x.Gate.Authorize(ctx, &a, x.entry)
}

// receiveFrames cleans each of the server's messages, across its frames.
func (x *exchange) receiveFrames(ctx context.Context, server *link) error {
	var cleaned bytes.Buffer
	message := x.secrets.cleaner(ctx, x.route.Target.Host, &cleaned, true)
	control := x.secrets.cleaner(ctx, x.route.Target.Host, &cleaned, true)
	message.Set, control.Set = x.scrub, x.scrub
	for frames := (frameReader{in: server}); ; cleaned.Reset() {
		f, err := frames.next()
		if err != nil {
			return err
		}
		w := message
		if f.control() {
			w = control
		} else if f.op != opContinue {
			w.KeepLength = f.op == opBinary
		}
		if _, err = w.Write(f.data); err == nil && f.last {
			err = w.End()
		}
		if err != nil {
			return err
		}
		if err := writeFrame(x.client, frame{f.op, f.last, cleaned.Bytes()}, false); err != nil {
			return err
		}
	}
}
