package tools

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"bailey/packages/api"
	"bailey/packages/tool"
)

type bench struct {
	*testing.T
	base  string
	tools []tool.Tool
}

func newBench(t *testing.T) bench {
	base := t.TempDir()
	err := errors.Join(os.Mkdir(base+"/files", 0o700), os.Mkdir(base+"/workspace", 0o700), os.WriteFile(base+"/outside", []byte("x"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return bench{t, base, append(Files(base), WebPage(http.DefaultClient))}
}

// want checks that the model would read part in the result of a call.
func (b bench) want(name, arguments, part string) {
	b.Helper()
	text, _, err := tool.Use(b.Context(), b.tools, name, tool.Call{Arguments: arguments})
	if got := tool.Result("", text, err, api.MaxResult).Text; !strings.Contains(got, part) {
		b.Errorf("%s %s: %q is not in %.300q", name, arguments, part, got)
	}
}

func TestFilesAreWrittenEditedAndRead(t *testing.T) {
	b := newBench(t)
	b.want("write_file", `{"path":"notes/a.txt","content":"one two two"}`, "Wrote 11 bytes to /workspace/notes/a.txt")
	b.want("edit_file", `{"path":"/workspace/notes/a.txt","old":"one","new":"1"}`, "Wrote")
	b.want("edit_file", `{"path":"notes/a.txt","old":"two","new":"2"}`, "occurs 2 times")
	b.want("edit_file", `{"path":"notes/a.txt","old":"three","new":"3"}`, "occurs 0 times")
	b.want("write_file", `{"path":"notes/a.txt"}`, `"content" is missing`)
	b.want("read_file", `{"path":"notes/a.txt"}`, "1 two two")
	b.want("list_files", `{"path":"/workspace"}`, "notes/\n")
	b.want("list_files", `{"path":"notes/"}`, "a.txt\t9 bytes")
	b.want("list_files", `{"path":"/files"}`, "empty")
}

func TestParallelEditsAreAllKept(t *testing.T) {
	b := newBench(t)
	b.want("write_file", `{"path":"a","content":"0123456789"}`, "Wrote")
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() { b.want("edit_file", fmt.Sprintf(`{"path":"a","old":"%d","new":"x"}`, i), "Wrote") })
	}
	wg.Wait()
	b.want("read_file", `{"path":"a"}`, "xxxxxxxxxx")
}

func TestALongFileIsReadInParts(t *testing.T) {
	b := newBench(t)
	if err := os.WriteFile(b.base+"/files/long", []byte(strings.Repeat("123456789\n", 6000)+"end"), 0o600); err != nil {
		t.Fatal(err)
	}
	b.want("read_file", `{"path":"/files/long"}`, "offset 48890")
	b.want("read_file", `{"path":"/files/long","offset":48890}`, "end")
}

func TestFileToolsStayInTheAreas(t *testing.T) {
	b := newBench(t)
	err := errors.Join(os.Symlink("../outside", b.base+"/workspace/link"), syscall.Mkfifo(b.base+"/workspace/fifo", 0o600),
		os.WriteFile(b.base+"/files/photo", []byte{1, 0, 2}, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	b.want("read_file", `{"path":"../outside"}`, "use a path under")
	b.want("write_file", `{"path":"/outside","content":""}`, "use a path under")
	b.want("write_file", `{"path":"/files/a","content":""}`, "only /workspace")
	b.want("read_file", `{"path":"link"}`, "escapes")
	b.want("read_file", `{"path":"fifo"}`, "special file")
	b.want("list_files", `{"path":"fifo"}`, "not a directory")
	b.want("read_file", `{"path":"/files/photo"}`, "not plain text")
}

func TestALongPageIsReadInParts(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("word ", 6000), "end")
	}))
	defer site.Close()
	b := newBench(t)
	b.want("web_page", fmt.Sprintf(`{"url":%q}`, site.URL), "goes on at offset 24576")
	b.want("web_page", fmt.Sprintf(`{"url":%q,"offset":24576}`, site.URL), "word end")
	b.want("web_page", fmt.Sprintf(`{"url":%q,"offset":999999}`, site.URL), site.URL)
}
