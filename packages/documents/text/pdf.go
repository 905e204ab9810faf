package text

import (
	"errors"
	"fmt"
	"image"
	"io"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"bailey/packages/llm"
)

const (
	maxPages      = 20        // in one part
	maxPDFiumHeap = 256 << 20 // bytes
)

// A pdf is a document in PDFium, which runs as WebAssembly and sees no file.
type pdf struct {
	pdfium.Pdfium
	pool     pdfium.Pool
	document references.FPDF_DOCUMENT
	pages    int
}

// openPDF compiles PDFium only for long work: that takes as long as interpreting about twenty pages.
func openPDF(data []byte, long bool, page int) (_ *pdf, err error) {
	runtime, p := wazero.NewRuntimeConfigInterpreter(), &pdf{}
	if long {
		runtime = wazero.NewRuntimeConfig()
	}
	p.pool, err = webassembly.Init(webassembly.Config{
		MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: runtime.WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).WithMemoryLimitPages(maxPDFiumHeap >> 16),
	})
	if err != nil {
		return nil, err
	}
	if err := p.load(data, page); err != nil {
		return nil, errors.Join(err, p.pool.Close())
	}
	return p, nil
}

func (p *pdf) load(data []byte, page int) (err error) {
	if p.Pdfium, err = p.pool.GetInstance(time.Hour); err != nil {
		return err
	}
	opened, err := p.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) {
		return errors.New("the PDF needs a password: the owner can open it and print it to a new PDF")
	} else if err != nil {
		return fmt.Errorf("the PDF is damaged: get the file again (%w)", err)
	}
	count, err := p.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return err
	}
	if p.document, p.pages = opened.Document, count.PageCount; page > p.pages {
		return fmt.Errorf("the document ends with page %d", p.pages)
	}
	return nil
}

func (p *pdf) page(n int) requests.Page {
	return requests.Page{ByIndex: &requests.PageByIndex{Document: p.document, Index: n - 1}}
}

func writePDF(w io.Writer, data []byte, first int) error {
	p, err := openPDF(data, first == 0, first)
	if err != nil {
		return err
	}
	defer p.pool.Close()
	tidy := strings.NewReplacer("\r\n", "\n", "\ufffe", "", "\x02", "") // the last two mark a word that was split
	for n, size := max(first, 1), 0; n <= p.pages; n++ {
		text := "[This page cannot be read.]"
		if found, err := p.GetPageText(&requests.GetPageText{Page: p.page(n)}); err == nil {
			if text = strings.TrimSpace(tidy.Replace(found.Text)); text == "" {
				text = "[No text: it may be a scan. Ask for it as a picture.]"
			}
		}
		if size += len(text); first > 0 && n > first && (size > partSize || n-first == maxPages) {
			_, err = io.WriteString(w, readOn(n, p.pages))
			return err
		}
		if _, err := fmt.Fprintf(w, "[Page %d of %d]\n%s\n", n, p.pages, text); err != nil {
			return err
		}
	}
	return nil
}

func renderPDF(data []byte, page int, use func(image.Image) error) error {
	p, err := openPDF(data, true, page)
	if err != nil {
		return err
	}
	defer p.pool.Close()
	rendered, err := p.RenderPageInPixels(&requests.RenderPageInPixels{Page: p.page(page), Width: llm.PictureSide, Height: llm.PictureSide})
	if err != nil {
		return err
	}
	defer rendered.Cleanup()
	return use(rendered.Result.RenderedImage)
}
