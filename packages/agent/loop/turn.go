package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/tool"
)

// Turn takes the turn that the store serves on conn. The model is offered the
// store's tools and own.
func Turn(ctx context.Context, conn net.Conn, connectors *ipc.Client, own []tool.Tool) error {
	client, err := Over(ctx, conn)
	if err != nil {
		return err
	}
	s := store{client}
	prompt, err := api.TurnPrompt.Do(ctx, s.Client, ipc.None{})
	if err != nil {
		return err
	}
	l := loop{Prompt: prompt, connectors: connectors, record: s}
	for _, offered := range prompt.Tools {
		l.tools = append(l.tools, tool.Tool{Tool: offered, Run: s.use})
	}
	l.tools = append(l.tools, own...)
	_, err = l.run(ctx)
	return err
}

// Over returns a client whose calls share conn, as unencrypted HTTP/2.
func Over(ctx context.Context, conn net.Conn) (*ipc.Client, error) {
	transport := http.Transport{
		Protocols:   new(http.Protocols),
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	shared, err := transport.NewClientConn(ctx, "http", "turn:80")
	return &ipc.Client{Transport: shared}, err
}

// store is the record of a turn.
type store struct{ *ipc.Client }

func (s store) draft(ctx context.Context, write func(emit func(llm.Event) error) error) error {
	r, w := io.Pipe()
	shown := make(chan error)
	go func() {
		_, err := api.TurnDraft.Upload(ctx, s.Client, ipc.None{}, r)
		r.CloseWithError(err)
		shown <- err
	}()
	events := json.NewEncoder(w)
	err := write(func(e llm.Event) error { return events.Encode(e) })
	w.Close()
	return cmp.Or(<-shown, err)
}

func (s store) reply(ctx context.Context, reply llm.Reply) error {
	_, err := api.TurnReply.Do(ctx, s.Client, reply)
	return err
}

func (s store) result(ctx context.Context, result llm.Message) (llm.Message, error) {
	return api.TurnResult.Do(ctx, s.Client, result)
}

// use has the store run one of its tools. The store labels this job itself.
func (s store) use(ctx context.Context, c tool.Call) (string, label.Set, error) {
	used, err := api.TurnUse.Do(ctx, s.Client, c.ID)
	if err == nil && used.Error != "" {
		err = errors.New(used.Error)
	}
	c.Show(used.Picture)
	return used.Text, 0, err
}
