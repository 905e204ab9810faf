package jobs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/llm"
	"bailey/packages/tool"
)

const documentTime = 5 * time.Minute

var pictureEndings = []string{".jpg", ".jpeg", ".png", ".gif", ".webp", ".heic"}

// Documents returns the tools that read documents, each time in a new job.
func Documents(cell Cell) []tool.Tool {
	one := semaphore.NewWeighted(1) // a PDF takes half of a small machine's cell
	read := func(ctx context.Context, c tool.Call, in reading) (string, label.Set, error) {
		if err := one.Acquire(ctx, 1); err != nil {
			return "", 0, err
		}
		defer one.Release(1)
		return cell.readDocument(ctx, c, in)
	}
	return []tool.Tool{
		tool.New("read_document", "Read a PDF, DOCX or HTML file, or look at a picture.",
			`"path":{"type":"string"},"page":{"type":"integer"},"picture":{"type":"boolean","description":"look at a PDF's page, such as a scan"}`,
			[]string{"path"}, read),
		tool.New("query_table", "Run a SQLite SELECT on CSV or XLSX files, such as bank statements. The tables are t, t2 and so on. Without sql, shows their columns.",
			`"paths":{"type":"array","items":{"type":"string"}},"sql":{"type":"string"},"decimal":{"type":"string","enum":["point","comma"]},`+
				`"dates":{"type":"string","enum":["day-first","month-first"]},"encoding":{"type":"string"}`,
			[]string{"paths"}, cell.queryTable),
	}
}

type reading struct {
	Path    string
	Page    uint
	Picture bool
}

func (cell Cell) readDocument(ctx context.Context, c tool.Call, in reading) (string, label.Set, error) {
	args := []string{fmt.Sprint("-page=", max(in.Page, 1)), "--", in.Path}
	if !in.Picture && !slices.Contains(pictureEndings, strings.ToLower(path.Ext(in.Path))) {
		output := NewOutput(api.MaxResult)
		labels, err := cell.documents(ctx, c, output, "text", args)
		return output.String(), labels, err
	}
	var picture pictureBuffer
	labels, err := cell.documents(ctx, c, &picture, "picture", args)
	if err != nil {
		return "", labels, err
	}
	c.Show(picture.data.Bytes())
	return "The picture is shown for this turn only.", labels, nil
}

type pictureBuffer struct{ data bytes.Buffer }

func (b *pictureBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > llm.PictureBytes {
		return 0, errors.New("the picture is too large")
	}
	return b.data.Write(p)
}

type query struct {
	Paths                         []string
	SQL, Decimal, Dates, Encoding string
}

func (cell Cell) queryTable(ctx context.Context, c tool.Call, in query) (string, label.Set, error) {
	output := NewOutput(api.MaxResult)
	args := []string{"-query=" + in.SQL, "-decimal=" + in.Decimal, "-dates=" + in.Dates, "-encoding=" + in.Encoding, "--"}
	labels, err := cell.documents(ctx, c, output, "sql", append(args, in.Paths...))
	return output.String(), labels, err
}

// documents runs the cell's program of that name. What a document says is not the owner's word.
func (cell Cell) documents(ctx context.Context, c tool.Call, stdout io.Writer, verb string, args []string) (label.Set, error) {
	spec := job.Spec{
		Origin: c.Job.Origin, Args: append([]string{"/bin/documents", verb}, args...),
		Dir: "/workspace", Labels: c.Labels, Areas: true, Limit: documentTime,
	}
	spec.Kind, spec.Title = job.Tool, clip.Middle(strings.Join(spec.Args, " "), MaxTitle)
	said := NewOutput(4096)
	exit, labels, err := cell.Run(ctx, spec, nil, stdout, said)
	if err == nil && (exit.Code != 0 || exit.Reason != "") {
		err = errors.New(cmp.Or(exit.Reason, strings.TrimSpace(said.String()), fmt.Sprint("exit code ", exit.Code)))
	}
	return labels | label.Untrusted, err
}
