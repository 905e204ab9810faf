package documents

import (
	"archive/zip"
	"bufio"
	"fmt"
	"io"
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

// workbook writes the same as Excel would, with shared texts and dates as numbers.
func workbook(b *testing.B, path string, rows int) (sum int) {
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	archive, random := zip.NewWriter(f), rand.New(rand.NewPCG(1, 2))
	part := func(name, start string) io.Writer {
		w, err := archive.Create("xl/" + name)
		if err != nil {
			b.Fatal(err)
		}
		fmt.Fprint(w, start)
		return w
	}
	part("workbook.xml", `<workbook><sheets><sheet name="Umsätze" id="a"/></sheets></workbook>`)
	part("_rels/workbook.xml.rels", `<Relationships><Relationship Id="a" Target="sheet.xml"/></Relationships>`)
	part("styles.xml", `<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="4"/></cellXfs></styleSheet>`)
	w := part("sharedStrings.xml", "<sst><si><t>EUR</t></si>")
	for i := range 2000 + rows {
		fmt.Fprintf(w, "<si><t>%s %d</t></si>", map[bool]string{true: "Händler", false: "Kartenzahlung Ref"}[i < 2000], i)
	}
	fmt.Fprint(w, "</sst>")
	w = part("sheet.xml", "<worksheet><sheetData><row>")
	for _, heading := range []string{"Datum", "Empfänger", "Verwendungszweck", "Betrag", "Währung"} {
		fmt.Fprintf(w, `<c t="inlineStr"><is><t>%s</t></is></c>`, heading)
	}
	for i := range rows {
		cents := 1 + random.IntN(99999)
		sum += cents
		fmt.Fprintf(w, `</row><row r="%d" spans="1:5"><c r="A%[1]d" s="1"><v>%d</v></c><c r="B%[1]d" t="s"><v>%[3]d</v></c><c r="C%[1]d" t="s"><v>%[4]d</v></c>`+
			`<c r="D%[1]d" s="2"><v>%[5]v</v></c><c r="E%[1]d" t="s"><v>0</v></c>`, i+2, 43831+i*2000/rows, 1+random.IntN(2000), 2001+i, -float64(cents)/100)
	}
	fmt.Fprint(w, "</row></sheetData></worksheet>")
	if err := archive.Close(); err != nil {
		b.Fatal(err)
	}
	return sum
}

// BenchmarkStatement times a whole run: start, reading the file, and a sum by merchant.
func BenchmarkStatement(b *testing.B) {
	dir := b.TempDir()
	program, path := filepath.Join(dir, "documents"), filepath.Join(dir, "statement")
	if out, err := exec.Command("go", "build", "-o", program, "bailey/packages/documents").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for format, write := range map[string]func(*testing.B, string, int) int{"CSV": statement, "XLSX": workbook} {
		for _, rows := range []int{1000, 100_000, 500_000} {
			b.Run(fmt.Sprint(format, " of ", rows, " rows"), func(b *testing.B) { query(b, program, path, write(b, path, rows)) })
		}
	}
}

func query(b *testing.B, program, path string, sum int) {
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
}
