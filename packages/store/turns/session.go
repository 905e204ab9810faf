package turns

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/machine"
	"bailey/packages/packet"
	"bailey/packages/store/jobs"
	"bailey/packages/tool"
)

const (
	// agentLimit is long because it runs on while the agent's tools wait at
	// cards. Their own limits and maxSteps bound the work.
	agentLimit = 30 * 24 * time.Hour
	maxRequest = 4 << 20 // bytes of one call of the agent's
	killed     = 128 + int(unix.SIGKILL)
)

// theAgent is the caller of every call of a session.
var theAgent = &machine.Service{Name: "agent"}

// A session is one agent job of a turn. The job is hostile.
type session struct {
	*turn
	prompt api.Prompt
	labels label.Set // of the prompt
	tools  []tool.Tool

	ctx     context.Context // ends with the job; the job cannot end a tool's work sooner
	finish  func()          // ends the job
	info    job.Info
	agent   jobs.Running
	serving sync.RWMutex // shared by the calls under way

	mu       sync.Mutex
	calls    map[string]*openCall // of the last reply, until each has its result
	replies  int
	reports  int
	stored   int // bytes
	answered bool
}

// run returns nil if the agent has answered.
func (s *session) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.ctx, s.finish = ctx, cancel
	conn, output, err := s.start(ctx)
	if err != nil {
		return err
	}
	defer s.agent.Close()
	defer output.Close()
	go s.serve(conn)
	said := clip.Buffer{Limit: 2048}
	_, _ = io.Copy(&said, output) // ends with the job
	exit := s.agent.Wait()
	stopped := context.Cause(ctx)
	cancel()
	conn.Close()
	s.serving.Lock() // no call is under way from here on
	defer s.serving.Unlock()
	switch {
	case s.answered:
		return nil
	case stopped != nil:
		return cmp.Or(s.keepDraft(), stopped)
	case exit.Code == killed:
		return errInterrupted
	case exit.Reason != "":
		return fmt.Errorf("the agent could not run: %s", exit.Reason)
	}
	return &report{cmp.Or(said.String(), fmt.Sprint("exit code ", exit.Code)), s.agent.Labels()}
}

// keepDraft stores the words that the owner saw before they stopped the turn.
func (s *session) keepDraft() error {
	s.room.mu.Lock()
	draft := string(s.room.draft)
	s.room.mu.Unlock()
	if strings.TrimSpace(draft) == "" {
		return nil
	}
	stop := notice(explain(ErrStopped), label.Chat)
	stop.Failed = true
	words := api.Message{Message: llm.Message{Role: llm.Assistant, Text: draft}, Labels: s.agent.Labels()}
	return s.store(s.life, func() { s.room.draft = nil }, words, stop)
}

// start starts the job, and returns the other ends of its descriptor 3 and of its output.
func (s *session) start(ctx context.Context) (conn net.Conn, output *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "agent"), os.NewFile(uintptr(pair[1]), "store")
	defer packet.CloseAll([]*os.File{ours, theirs})
	stdin, unused, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer packet.CloseAll([]*os.File{stdin, unused})
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdout.Close()
	if conn, err = net.FileConn(ours); err != nil {
		output.Close()
		return nil, nil, err
	}
	spec := job.Spec{Origin: s.Origin, Args: []string{jobs.Agent, "turn"}, Labels: s.labels, Areas: true, Limit: agentLimit}
	if s.info, s.agent, err = s.Cell.Start(ctx, spec, stdin, stdout, stdout, theirs); err != nil {
		conn.Close()
		output.Close()
	}
	return conn, output, err
}

// serve answers the agent's calls, which share conn as unencrypted HTTP/2.
func (s *session) serve(conn net.Conn) {
	mux := ipc.NewMux()
	api.TurnPrompt.Handle(mux, s.tell, theAgent)
	api.TurnDraft.Handle(mux, s.draft, theAgent)
	api.TurnReply.Handle(mux, s.reply, theAgent)
	api.TurnUse.Handle(mux, s.use, theAgent)
	api.TurnResult.Handle(mux, s.result, theAgent)
	server := &http.Server{
		Protocols:      new(http.Protocols),
		HTTP2:          &http.HTTP2Config{MaxConcurrentStreams: 2 * api.MaxParallel},
		MaxHeaderBytes: 4096,
		ErrorLog:       discard, // its lines would quote the agent
		BaseContext:    func(net.Listener) context.Context { return ipc.WithCaller(s.ctx, theAgent) },
		Handler: http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.serving.RLock()
			defer s.serving.RUnlock()
			if s.ctx.Err() == nil {
				mux.ServeHTTP(w, r)
			}
		}), maxRequest),
	}
	server.Protocols.SetUnencryptedHTTP2(true)
	_ = server.Serve(&oneConn{conn: conn}) // it returns at once, and conn is served on
}

var discard = log.New(io.Discard, "", 0)

// oneConn is a listener that has one connection.
type oneConn struct {
	conn  net.Conn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
