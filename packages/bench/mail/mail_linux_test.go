// Package mail measures the mail connector.
package mail

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"bailey/packages/api"
	"bailey/packages/llm"
	"bailey/packages/testworld"
	"bailey/packages/testworld/mailserver"
	"bailey/packages/testworld/script"
)

func TestMain(m *testing.M) { testworld.Main(m) }

// fill writes an mbox of messages of about 2 KB. Only the oldest is from Rosa, and holds "zeppelin".
func fill(b *testing.B, dir string, count int) {
	random, words := rand.New(rand.NewPCG(1, 2)), strings.Fields("the meeting invoice garden please thanks tomorrow project delivery weekend report family")
	var box strings.Builder
	for i := range count {
		from, text := fmt.Sprintf("p%d@far.test", random.IntN(500)), ""
		if i == 0 {
			from, text = "rosa@far.test", "zeppelin\n"
		}
		for n := range 240 {
			text += words[random.IntN(len(words))] + string(" \n"[n%10/9])
		}
		box.WriteString("From x Mon Jan  4 10:00:00 2027\n" + mailserver.Message(from, fmt.Sprint("Note ", i), text) + "\n")
	}
	if err := os.WriteFile(dir+"/home/ann.mbox", []byte(box.String()), 0o666); err != nil {
		b.Fatal(err)
	}
	if out, err := exec.Command("chown", "nobody", dir+"/home/ann.mbox").CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
}

// peak returns the most memory that a mail connector has had, in MiB.
func peak() (most float64) {
	names, _ := filepath.Glob("/proc/*/status")
	for _, name := range names {
		status, _ := os.ReadFile(name) // a process may have ended
		if m := regexp.MustCompile(`(?s)Uid:\t112\t.*VmHWM:\s+(\d+)`).FindSubmatch(status); m != nil {
			kib, _ := strconv.ParseFloat(string(m[1]), 64)
			most = max(most, kib/1024)
		}
	}
	return most
}

const indexed = `mail_plugins = fts fts_xapian
plugin {
  fts = xapian
  fts_xapian = partial=3 full=20
}
service indexer-worker {
  vsz_limit = 0
}
default_vsz_limit = 2G`

// BenchmarkSearch times the agent's tool, from the model's call to its result: Sentinel, TLS, the
// login, Dovecot with or without a full-text index, and the sealed job. Each figure is the median of five.
func BenchmarkSearch(b *testing.B) {
	a := testworld.Native(b)
	for _, count := range []int{1000, 50_000} {
		for name, config := range map[string]string{"plain": "", "indexed": indexed} {
			b.Run(fmt.Sprint(count, " ", name), func(b *testing.B) {
				server := mailserver.Start(b, "mail_location = mbox:~/mail:INBOX=DIR/home/%n.mbox", config)
				fill(b, server.Dir, count)
				c := server.Login(b, mailserver.Owner) // Dovecot indexes on the first search
				defer c.Close()
				c.Select("INBOX", nil)
				if _, err := c.Search(&imap.SearchCriteria{Text: []string{"zeppelin"}}, nil).Wait(); err != nil {
					b.Fatal(err)
				}
				server.Connect(b, a, "--no-watch")
				searches(b, a, config != "")
			})
		}
	}
}

func searches(b *testing.B, a *testworld.Appliance, indexed bool) {
	const stopped = "|^0 found.*\nINCOMPLETE"
	for _, c := range []struct {
		name  string
		query api.MailQuery
		found string
	}{
		{"newest", api.MailQuery{}, "^20 found"},
		{"common-word", api.MailQuery{Words: "garden"}, "^20 found"},
		{"rare-sender", api.MailQuery{From: "rosa"}, "^1 found"},
		{"rare-word", api.MailQuery{Words: "zeppelin"}, "^1 found" + map[bool]string{false: stopped}[indexed]},
	} {
		b.ReportMetric(median(b, a, c.query, c.found).Seconds()*1000, c.name+"-ms")
	}
	b.ReportMetric(peak(), "peak-MiB")
}

func median(b *testing.B, a *testworld.Appliance, query api.MailQuery, found string) time.Duration {
	var start time.Time
	times := make(chan time.Duration, 5)
	a.SetModel(b, "openai", func(r llm.Request) llm.Message {
		if !slices.ContainsFunc(r.Tools, func(t llm.Tool) bool { return t.Name == "mail_search" }) {
			return script.Say("Nothing to add.")
		}
		if last := r.Messages[len(r.Messages)-1]; last.Role == llm.Result {
			if times <- time.Since(start); !regexp.MustCompile(found).MatchString(last.Text) {
				b.Errorf("%+v gave %.300s", query, last.Text)
			}
			return script.Say("Found.")
		}
		start = time.Now()
		return script.Call("mail_search", query)
	})
	var all []time.Duration
	for range cap(times) {
		a.Run(b, "chat", "Search.")
		all = append(all, <-times)
	}
	slices.Sort(all)
	return all[len(all)/2]
}
