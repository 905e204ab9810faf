package driver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxMessage bounds what Chromium, which is not trusted, can make the driver hold.
const maxMessage = 48 << 20

// ErrGone means that Chromium has ended, or has broken the protocol.
var ErrGone = errors.New("the browser has ended")

type args = map[string]any

// A message is a reply if it has an ID, and else an event.
type message struct {
	ID      int
	Session string `json:"sessionId"`
	Method  string
	Params  json.RawMessage
	Result  json.RawMessage
	Error   *struct{ Message string }
}

// A conn speaks the DevTools protocol as --remote-debugging-pipe does: JSON, with a NUL after each message.
type conn struct {
	to   io.Writer
	gone chan struct{}

	writing sync.Mutex
	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

// listen returns when the connection is of no more use. event must not wait for a reply.
func (c *conn) listen(from io.Reader, event func(message)) {
	defer close(c.gone)
	messages := bufio.NewScanner(from)
	messages.Buffer(make([]byte, 64<<10), maxMessage)
	searched := 0
	messages.Split(func(data []byte, _ bool) (int, []byte, error) {
		i := bytes.IndexByte(data[searched:], 0)
		if i < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		i, searched = i+searched, 0
		return i + 1, data[:i], nil
	})
	for messages.Scan() {
		var m message
		if json.Unmarshal(messages.Bytes(), &m) != nil {
			return
		}
		if m.ID == 0 {
			event(m)
		} else if reply := c.forget(m.ID); reply != nil {
			reply <- m
		}
	}
}

func (c *conn) forget(id int) chan message {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.waiting[id]
	delete(c.waiting, id)
	return reply
}

// send sends a command, whose reply goes to reply unless that is nil.
func (c *conn) send(session, method string, params args, reply chan message) (id int) {
	c.mu.Lock()
	c.lastID++
	if id = c.lastID; reply != nil {
		c.waiting[id] = reply
	}
	c.mu.Unlock()
	data, _ := json.Marshal(struct { // plain values always encode
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  args   `json:"params,omitempty"`
	}{id, session, method, params})
	c.writing.Lock()
	defer c.writing.Unlock()
	_, _ = c.to.Write(append(data, 0)) // listen notices a browser that is gone
	return id
}

// call runs a command, and decodes its result into out unless that is nil.
func (c *conn) call(ctx context.Context, session, method string, params args, out any) error {
	reply := make(chan message, 1)
	defer c.forget(c.send(session, method, params, reply))
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.gone:
		return ErrGone
	case m := <-reply:
		if m.Error != nil {
			return fmt.Errorf("%w: %.200s", errRefused, m.Error.Message)
		} else if out == nil {
			return nil
		}
		return json.Unmarshal(m.Result, out)
	}
}

// errRefused is Chromium's no, which mostly means that the page has changed.
var errRefused = errors.New("the browser could not do that")
