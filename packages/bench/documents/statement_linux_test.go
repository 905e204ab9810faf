package documents

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// statement writes a German bank's export, and returns its sum in cents.
func statement(b *testing.B, path string, rows int) (sum int) {
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	w, random := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 2))
	fmt.Fprint(w, "Umsätze\n\nDatum;Empfänger;Verwendungszweck;Betrag;Währung\n")
	for i := range rows {
		cents := 1 + random.IntN(99999)
		sum += cents
		day := time.Date(2020, 1, 1+i*2000/rows, 0, 0, 0, 0, time.UTC)
		fmt.Fprintf(w, "%s;Händler %d;Kartenzahlung Ref %d;-%d,%02d;EUR\n", day.Format("02.01.2006"), random.IntN(2000), i, cents/100, cents%100)
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return sum
}

// BenchmarkStatement times a whole run: start, reading the file, and a sum by merchant.
func BenchmarkStatement(b *testing.B) {
	dir := b.TempDir()
	program, path := filepath.Join(dir, "documents"), filepath.Join(dir, "statement.csv")
	if out, err := exec.Command("go", "build", "-o", program, "bailey/packages/documents").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for _, rows := range []int{1000, 100_000, 500_000} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			sum := statement(b, path, rows)
			for b.Loop() {
				cmd := exec.Command(program, "sql", "-query", "SELECT printf('%.2f', sum(s)) FROM (SELECT sum(betrag) AS s FROM t GROUP BY empfanger)", path)
				out, err := cmd.CombinedOutput()
				if want := fmt.Sprintf("\n-%d.%02d\n", sum/100, sum%100); err != nil || !strings.Contains(string(out), want) {
					b.Fatalf("%v: want %q in %s", err, want, out)
				}
				usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
				b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
			}
		})
	}
}
