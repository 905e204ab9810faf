package ipc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"bailey/packages/machine"
)

// A Client makes calls.
type Client struct {
	Transport http.RoundTripper
	Base      string // scheme and host; if empty, the host is the service's name
}

// restartGrace is how long a call waits for a service that is starting.
const restartGrace = 10 * time.Second

// Local returns a service's client. It reaches connectors through Sentinel.
func Local() *Client {
	return Unix(func(s *machine.Service) string {
		if s.Connector {
			return machine.Sentinel.Socket()
		}
		return s.Socket()
	})
}

// Unix returns a client that finds each service at the socket that is given for it.
func Unix(socket func(*machine.Service) string) *Client {
	return &Client{Transport: &http.Transport{
		MaxIdleConnsPerHost: 8,
		DisableCompression:  true,
		DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
			name, _, _ := strings.Cut(addr, ":")
			s := machine.Named(name)
			if s == nil {
				return nil, fmt.Errorf("no service is named %q", name)
			}
			return Dial(ctx, "unix", socket(s))
		},
	}}
}

// Dial connects to a service's socket, and waits a little for a service that is starting.
func Dial(ctx context.Context, network, socket string) (net.Conn, error) {
	var d net.Dialer
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		conn, err := d.DialContext(ctx, network, socket)
		if err == nil || ctx.Err() != nil || time.Since(start) > restartGrace {
			return conn, err
		}
	}
}

// Post sends a body as it is and returns the reply as it is.
func (c *Client) Post(ctx context.Context, e Endpoint, body io.Reader) (*http.Response, error) {
	base := c.Base
	if base == "" {
		base = "http://" + e.Service
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, base+e.Path(), body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.Transport.RoundTrip(req)
	return resp, cut(ctx, e, err)
}

// cut explains a failure of the connection.
func cut(ctx context.Context, e Endpoint, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case Code(err) != "": // the dialer has said why
		return err
	}
	return fmt.Errorf("%w: %w", Errorf(Unavailable, "the %s service did not answer", e.Service), err)
}

func (c *Client) open(ctx context.Context, e Endpoint, in any, upload io.Reader) (io.ReadCloser, error) {
	line, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	var body io.Reader = bytes.NewReader(line)
	if upload != nil {
		body = io.MultiReader(body, strings.NewReader("\n"), upload)
	}
	ctx, cancel := context.WithCancel(ctx)
	resp, err := c.Post(ctx, e, body)
	if err != nil {
		cancel()
		return nil, err
	}
	resp.Body = cancelling{resp.Body, cancel}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	var f frame[None]
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&f) != nil || f.Error == "" {
		return nil, fmt.Errorf("%s: %s", e.Path(), resp.Status)
	}
	return nil, &Error{Code: f.Code, Message: f.Error}
}

// cancelling ends a call before it closes the reply. Under HTTP/2, Close would
// wait for an upload that has nothing to read yet.
type cancelling struct {
	io.ReadCloser
	cancel func()
}

func (c cancelling) Close() error {
	c.cancel()
	return c.ReadCloser.Close()
}

// Do makes the call.
func (call Call[In, Out]) Do(ctx context.Context, c *Client, in In) (Out, error) {
	return call.Upload(ctx, c, in, nil)
}

// Upload makes the call and sends body after its argument.
func (call Call[In, Out]) Upload(ctx context.Context, c *Client, in In, body io.Reader) (out Out, err error) {
	reply, err := c.open(ctx, call.Endpoint, in, body)
	if err != nil {
		return out, err
	}
	defer reply.Close()
	data, err := io.ReadAll(reply)
	if err != nil {
		return out, cut(ctx, call.Endpoint, err)
	}
	err = json.Unmarshal(data, &out)
	return out, err
}

// Do calls each for every event, until the stream ends or each fails.
func (s Stream[In, Event]) Do(ctx context.Context, c *Client, in In, each func(Event) error) error {
	return s.Upload(ctx, c, in, nil, each)
}

// Upload is Do, and sends body while the events arrive.
func (s Stream[In, Event]) Upload(ctx context.Context, c *Client, in In, body io.Reader, each func(Event) error) error {
	reply, err := c.open(ctx, s.Endpoint, in, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	for dec := json.NewDecoder(reply); ; {
		var f frame[Event]
		switch err := dec.Decode(&f); {
		case err != nil:
			return cut(ctx, s.Endpoint, err)
		case f.Error != "":
			return &Error{Code: f.Code, Message: f.Error}
		case f.End:
			return nil
		case f.Event != nil:
			if err := each(*f.Event); err != nil {
				return err
			}
		}
	}
}

// Do returns the bytes. A cut download ends with an error, not with io.EOF.
func (d Download[In]) Do(ctx context.Context, c *Client, in In) (io.ReadCloser, error) {
	return c.open(ctx, d.Endpoint, in, nil)
}
