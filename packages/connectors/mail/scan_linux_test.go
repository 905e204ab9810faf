package mail

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bailey/packages/api"
	"bailey/packages/letter"
	"bailey/packages/letter/parse"
	"bailey/packages/testworld/mailserver"
)

func TestOnlyAServerThatScansRunsOutOfTime(t *testing.T) {
	search := func(fixed, each time.Duration) (searched uint64, took time.Duration) {
		for p := (pace{left: scanTime, width: window}); p.width > 0 && searched < 500_000; {
			d := fixed + each*time.Duration(p.width)
			searched, took = searched+p.width, took+d
			p.took(d)
		}
		return searched, took
	}
	if searched, _ := search(time.Second, 0); searched < 500_000 {
		t.Errorf("a distant server with an index searched only %d", searched)
	}
	if searched, took := search(time.Millisecond, 64*time.Microsecond); searched < 5000 || took > 2*scanTime {
		t.Errorf("a server without an index searched %d in %v", searched, took)
	}
}

func TestASearchThatStopsSaysSoAndGoesOn(t *testing.T) {
	r := connected(t, "mail_location = mbox:~/mail:INBOX=DIR/home/%n.box")
	var box strings.Builder
	for i := range window + 2 {
		box.WriteString("From x Mon Jan  5 12:00:00 2026\n" + mailserver.Message("a@far.test", fmt.Sprint("Note ", i, "."), map[bool]string{true: "zeppelin"}[i < 3]+"\n") + "\n")
	}
	must(t, os.WriteFile(r.Dir+"/home/ann.box", []byte(box.String()), 0o600))
	r.config.Scan = 0
	r.restart()
	first := do(r, api.MailSearch, api.MailQuery{Words: "zeppelin"})
	want(t, first, "1 found", "Note 2.", "INCOMPLETE", "2 older messages, which arrived up to 2026-01-05")
	after := regexp.MustCompile("`after` (.*)").FindStringSubmatch(first)
	if after == nil {
		t.FailNow()
	}
	want(t, do(r, api.MailSearch, api.MailQuery{Words: "zeppelin", After: after[1]}), "2 found", "Note 1.", "Note 0.", "!INCOMPLETE")
}

func TestLargeMessagesAreReadInTurn(t *testing.T) {
	r := connected(t)
	large := r.deliver("Large", strings.Repeat(strings.Repeat("x", 63)+"\n", letter.MaxSize/2/64))
	small := r.deliver("Small", "x")
	var reading atomic.Int32
	entered, proceed := make(chan struct{}, 2), make(chan struct{})
	r.config.Reader = func(_ context.Context, in io.Reader, out io.Writer) error {
		if size, _ := in.(interface{ Len() int }); size.Len() < 2*glance {
			return parse.Serve(in, out)
		}
		if reading.Add(1) > 1 {
			t.Error("two large messages are held at once")
		}
		defer reading.Add(-1)
		entered <- struct{}{}
		<-proceed
		return nil
	}
	r.restart()
	var calls sync.WaitGroup
	for range cap(entered) {
		calls.Go(func() {
			if _, err := api.MailRead.Do(t.Context(), r.client, api.MailReading{ID: large}); err != nil {
				t.Error(err)
			}
		})
	}
	<-entered
	want(t, do(r, api.MailRead, api.MailReading{ID: small}), "Small") // it does not wait for them
	select {
	case <-entered:
	case <-time.After(time.Second): // the other would have come by now
	}
	close(proceed)
	calls.Wait()
}
