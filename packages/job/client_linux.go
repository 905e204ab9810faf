package job

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"bailey/packages/ipc"
	"bailey/packages/label"
	"bailey/packages/machine"
	"bailey/packages/packet"
)

// A Request is a packet to the supervisor. The first on a connection has Start or Feed.
type Request struct {
	Start *Spec     `json:"start,omitempty"`
	Feed  []byte    `json:"feed,omitempty"` // Sentinel's certificate authority, as PEM
	Add   label.Set `json:"add,omitempty"`  // answered with the job's labels
	Kill  bool      `json:"kill,omitempty"`
}

// A Reply is a packet from the supervisor.
type Reply struct {
	Error   string     `json:"error,omitempty"`
	Started *Info      `json:"started,omitempty"`
	Slot    int        `json:"slot,omitempty"`
	Labels  *label.Set `json:"labels,omitempty"`
	Exit    *Exit      `json:"exit,omitempty"`
	Ended   uint64     `json:"ended,omitempty"`
}

// ErrCellGone means that the supervisor hung up.
var ErrCellGone = errors.New("the cell is gone")

func dial(ctx context.Context) (*packet.Conn, error) {
	conn, err := ipc.Dial(ctx, "unixpacket", machine.CellSocket)
	if err != nil {
		return nil, fmt.Errorf("reach the cell: %w", err)
	}
	return packet.New(conn.(*net.UnixConn)), nil //nolint:errcheck // a Unix dial gives a Unix connection
}

// A Job is a running job. It lives no longer than this handle.
type Job struct {
	Info

	conn   *packet.Conn
	asking sync.Mutex // one question about labels at a time
	labels chan label.Set
	ended  chan struct{}
	exit   Exit
}

// Start starts a job with files as its descriptors 0, 1, 2 and so on. They
// must be pipes or sockets, and stay the caller's to close. The job is killed
// when ctx ends.
func Start(ctx context.Context, spec Spec, files ...*os.File) (*Job, error) {
	conn, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	var reply Reply
	if err = conn.Send(Request{Start: &spec}, files...); err == nil {
		_, err = conn.Receive(&reply)
	}
	if err == nil && reply.Started == nil {
		err = errors.New(reply.Error)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("start a job: %w", err)
	}
	j := &Job{Info: *reply.Started, conn: conn, labels: make(chan label.Set, 1), ended: make(chan struct{})}
	go j.listen(context.AfterFunc(ctx, j.Kill))
	return j, nil
}

func (j *Job) listen(unwatch func() bool) {
	end := sync.OnceFunc(func() { close(j.ended) })
	j.exit = Exit{Code: 137, Reason: ErrCellGone.Error()}
	defer unwatch()
	defer end()
	defer close(j.labels)
	for {
		var reply Reply
		switch _, err := j.conn.Receive(&reply); {
		case err != nil:
			return
		case reply.Labels != nil:
			j.labels <- *reply.Labels
		case reply.Exit != nil:
			j.exit = *reply.Exit
			end()
		}
	}
}

// Add labels the job and returns all its labels. Call it before the job can
// see the data. If it fails, the job must not be given the data.
func (j *Job) Add(labels label.Set) (label.Set, error) {
	j.asking.Lock()
	defer j.asking.Unlock()
	if j.conn.Send(Request{Add: labels}) == nil {
		if now, ok := <-j.labels; ok {
			return now, nil
		}
	}
	return label.All, ErrCellGone
}

// Labels returns what the job has read. It covers all the output that was
// received before the call, and works until Close.
func (j *Job) Labels() label.Set {
	labels, _ := j.Add(0) // label.All on failure
	return labels
}

// Kill ends every process of the job.
func (j *Job) Kill() { _ = j.conn.Send(Request{Kill: true}) } // a closed connection kills too

// Wait returns when the job's command has ended.
func (j *Job) Wait() Exit {
	<-j.ended
	return j.exit
}

// Close kills the job if it still runs, and frees its place.
func (j *Job) Close() { j.conn.Close() }
