// Package cell measures what a job and its labels cost.
package cell

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"bailey/packages/job"
	"bailey/packages/testworld"
)

const (
	runs = 300
	rest = 40 * time.Millisecond // before a run, so that a job is ready and the kernel is quiet
)

func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, "start-jobs") {
		testworld.Main(m)
	}
	fmt.Print(measure(func() error {
		exit, _, err := job.Run(context.Background(), job.Spec{Args: []string{"/bin/true"}, Pack: "core", Areas: true}, nil, io.Discard, io.Discard)
		if err == nil && exit.Code != 0 {
			err = fmt.Errorf("%+v", exit)
		}
		return err
	}))
}

// measure returns two cells of a table: the median time of run, and its rate with no rest.
func measure(run func() error) string {
	times := func(rest time.Duration) (times []time.Duration, total time.Duration) {
		for range runs {
			time.Sleep(rest)
			start := time.Now()
			if err := run(); err != nil {
				log.Fatal(err)
			}
			times = append(times, time.Since(start))
			total += times[len(times)-1]
		}
		slices.Sort(times)
		return times, total
	}
	rested, _ := times(rest)
	_, total := times(0)
	return fmt.Sprintf("%.2f | %.0f", rested[runs/2].Seconds()*1000, runs/total.Seconds())
}

func BenchmarkStart(b *testing.B) {
	a := testworld.Native(b)
	a.Run(b, "pack", "add", "core", "--debian", "coreutils")
	jobs, err := a.AsStore(b, "start-jobs").CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, jobs)
	}
	command := func(args ...string) string {
		return measure(func() error { return exec.Command(args[0], args[1:]...).Run() })
	}
	fmt.Printf("\n| Running Debian's /bin/true | Median ms | Sustained, a second |\n|---|---|---|\n")
	fmt.Printf("| A job | %s |\n", jobs)
	fmt.Printf("| bubblewrap | %s |\n", command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "/bin/true"))
	fmt.Printf("| No sandbox | %s |\n\n", command("/bin/true"))
}

func BenchmarkLabels(b *testing.B) {
	var with, without float64
	report := testworld.Rig(b, "lsm=landlock,lockdown,yama,bpf -- time")
	if _, err := fmt.Sscanf(report, "ms: %f %f", &with, &without); err != nil {
		b.Fatal(report)
	}
	fmt.Printf("\n| A file-heavy job, emulated | Median ms |\n|---|---|\n| Without labels | %.0f |\n| With labels | %.0f (%+.1f%%) |\n\n",
		without, with, (with/without-1)*100)
}
