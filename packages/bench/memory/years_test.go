package memory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/ipc/ipctest"
	"bailey/packages/job"
	"bailey/packages/llm"
	"bailey/packages/machine"
	"bailey/packages/store"
	"bailey/packages/store/db"
	"bailey/packages/store/db/dbtest"
	"bailey/packages/store/files"
	"bailey/packages/store/items"
	"bailey/packages/store/jobs"
	"bailey/packages/store/memory"
)

const (
	modelContext = 32_000
	secret       = "Quuxville"
)

// BenchmarkYears runs the real store on a day, a tenth of five years, and five
// years of chat. The services around it answer at once, so the figures are the store's own.
func BenchmarkYears(b *testing.B) {
	for _, messages := range []int{messagesPerDay, 20_000, 200_000} {
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			y := newYears(b, messages)
			y.report("index", time.Second, y.restart)
			y.turns()
			y.searches("words")
			y.embeds.Store(true)
			must(0, api.MemoryImport.Do(b.Context(), y.owner, ipc.None{}, func(api.Imported) error { return nil })) // embeds the rest
			y.searches("fused")
			y.sizes()
			y.report("forget", time.Second, y.forget)
			y.checkPrompt()
			b.ReportMetric(0, "ns/op")
		})
	}
}

type years struct {
	*testing.B
	life    *life
	dir     string
	config  store.Config
	stop    context.CancelFunc
	owner   *ipc.Client
	embeds  atomic.Bool
	started chan struct{}
	heap    uint64
}

func newYears(b *testing.B, messages int) *years {
	y := &years{B: b, life: newLife(messages), dir: b.TempDir(), started: make(chan struct{}), stop: func() {}}
	services := ipctest.As(b, machine.Store, y.services())
	y.config = store.Config{DB: must(db.Open(b.Context(), y.dir, services)), Services: services,
		Areas: files.Areas{Files: b.TempDir(), Workspace: b.TempDir()}, Views: b.TempDir(),
		Cell: jobs.Cell{Start: func(context.Context, job.Spec, ...*os.File) (job.Info, jobs.Running, error) {
			y.started <- struct{}{}
			return job.Info{}, nil, errors.New("measured")
		}}}
	b.Cleanup(func() { y.config.DB.Close() })
	y.restart()
	y.stop()
	must(0, y.config.DB.Write(b.Context(), func(tx *sql.Tx) error {
		for fifth := 1; fifth <= 5; fifth++ {
			for y.life.turn(tx, " "+secret); y.life.messages < messages*fifth/5; {
				y.life.turn(tx, "")
			}
		}
		return errors.Join(items.SetMark(tx, "pass", int64(y.life.messages)), items.Put(tx, items.Item{
			Layer: items.Summary, Name: api.MainChat, Upto: int64(y.life.messages - 50), Text: y.life.text(300)}))
	}))
	y.life.Shuffle(len(y.life.queries), reflect.Swapper(y.life.queries))
	y.life.queries = slices.Clone(y.life.queries[:min(500, len(y.life.queries))])
	y.heap = heap()
	return y
}

func (y *years) services() http.Handler {
	mux, store := ipc.NewMux(), machine.Store
	new(dbtest.Vault).Routes(mux)
	api.ModelGet.Handle(mux, func(context.Context, ipc.None) (api.Model, error) {
		if y.embeds.Load() {
			return api.Model{Context: modelContext, Embedding: "random"}, nil
		}
		return api.Model{Context: modelContext}, nil
	}, store)
	api.ModelChat.Handle(mux, func(_ context.Context, _ llm.Request, emit func(llm.Event) error) error {
		return emit(llm.Event{Reply: &llm.Reply{Message: llm.Message{Text: `{"facts": []}`}}})
	}, store)
	api.ModelEmbed.Handle(mux, y.embed, store)
	all := http.NewServeMux()
	all.Handle("/api/vault/", mux)
	all.Handle("/api/model/", mux)
	all.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "null") }) // no packs, accounts or records
	return all
}

// embed gives random vectors: the worst case, since the nearest are then all over the disk.
func (y *years) embed(_ context.Context, texts []string) (e api.Embeddings, _ error) {
	for _, text := range texts {
		r := rand.New(rand.NewPCG(crc64.Checksum([]byte(text), crc64.MakeTable(crc64.ISO)), 0))
		vector := make([]float32, 384)
		for i := range vector {
			vector[i] = float32(r.IntN(255) - 127)
		}
		e.Vectors = append(e.Vectors, vector)
	}
	return e, nil
}

// restart returns once the store has answered its first search.
func (y *years) restart() {
	y.stop()
	var ctx context.Context
	ctx, y.stop = context.WithCancel(y.Context())
	y.owner = ipctest.As(y.B, machine.Gateway, must(store.New(ctx, y.config)).Routes())
	y.search(secret)
}

func (y *years) search(text string) []api.MemoryHit {
	return must(api.MemorySearch.Do(y.Context(), y.owner, api.MemoryQuery{Text: text}))
}

// timed returns the time on the clock and that of the processors, which a busy machine does not stretch.
func timed(f func()) (wall, cpu time.Duration) {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start, before := time.Now(), used()
	f()
	return time.Since(start), used() - before
}

// report gives the 95th percentile of some runs, or the time of one.
func (y *years) report(name string, unit time.Duration, runs ...func()) {
	var walls, cpus []time.Duration
	for _, run := range runs {
		wall, cpu := timed(run)
		walls, cpus = append(walls, wall), append(cpus, cpu)
	}
	for suffix, times := range map[string][]time.Duration{"": walls, "cpu-": cpus} {
		slices.Sort(times)
		y.ReportMetric(float64(times[len(times)*95/100])/float64(unit), name+"-"+suffix+strings.TrimPrefix(unit.String(), "1"))
	}
}

func (y *years) searches(name string) {
	var runs []func()
	for _, query := range y.life.queries {
		runs = append(runs, func() { y.search(query) })
	}
	y.report(name+"-p95", time.Millisecond, runs...)
}

// turns times from the owner's message to the start of the agent's job.
func (y *years) turns() {
	var times []time.Duration
	for range 41 {
		wall, _ := timed(func() {
			must(api.ChatSend.Do(y.Context(), y.owner, api.Send{Text: "Hello"}))
			select {
			case <-y.started:
			case <-time.After(time.Minute):
				y.Fatalf("no turn started: %+v", must(api.ChatHistory.Do(y.Context(), y.owner, api.Page{Limit: 1})))
			}
		})
		times = append(times, wall)
		must(api.ChatStop.Do(y.Context(), y.owner, api.Stop{}))
		time.Sleep(20 * time.Millisecond) // the owner does not type at once
	}
	slices.Sort(times)
	y.ReportMetric(times[len(times)/2].Seconds()*1000, "turn-median-ms")
}

func heap() uint64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (y *years) sizes() {
	y.ReportMetric(float64(max(heap(), y.heap)-y.heap)/(1<<20), "index-MiB")
	y.ReportMetric(float64(must(os.Stat(must(filepath.Glob(y.dir + "/*.db"))[0])).Size())/(1<<20), "disk-MiB")
}

func (y *years) forget() {
	receipt := must(api.Forget.Do(y.Context(), y.owner, api.Forgetting{Text: secret}))
	if receipt.Erased["fact"] != 5 || len(receipt.Remaining) > 0 {
		y.Errorf("%v", receipt)
	}
}

func (y *years) checkPrompt() {
	y.stop()
	m := must(memory.New(y.Context(), memory.Config{DB: y.config.DB, Services: y.config.Services, Now: time.Now}))
	size := len(strings.Join(must(m.Past(y.Context(), api.MainChat, modelContext)).System, ""))
	if y.ReportMetric(float64(size), "prompt-bytes"); size > memory.MaxPrompt {
		y.Errorf("the standing prompt has %d bytes", size)
	}
}
