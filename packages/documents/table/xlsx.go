package table

import (
	"archive/zip"
	"bufio"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxSheets = 100

// A workbook is an XLSX file (ECMA-376).
type workbook struct {
	*zip.Reader
	texts     *sharedTexts
	dateStyle []bool
	epoch     time.Time
}

// eachSheet calls f with every visible sheet, copied to a temporary CSV file.
func eachSheet(file *io.SectionReader, f func(*sheet) error) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return fmt.Errorf("it is damaged: get the file again (%w)", err)
	}
	w := &workbook{Reader: archive, epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			ID    string `xml:"id,attr"`
			State string `xml:"state,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := w.decode("xl/workbook.xml", "workbook", func(d decoder) error { return d(&book) }); err != nil || len(book.Sheets) == 0 || len(book.Sheets) > maxSheets {
		return fmt.Errorf("it is not an XLSX file with up to %d sheets: export it as CSV or XLSX", maxSheets)
	}
	if book.Properties.From1904 {
		w.epoch = w.epoch.AddDate(0, 0, 1462)
	}
	if w.texts, err = newSharedTexts(); err != nil {
		return err
	}
	defer w.texts.file.Close()
	parts, err := w.parts()
	if err = errors.Join(err, w.readTexts(), w.readStyles()); err != nil {
		return err
	}
	for _, s := range book.Sheets {
		if s.State != "" && s.State != "visible" {
			continue
		}
		if err := w.sheet(s.Name, parts[s.ID], f); err != nil {
			return fmt.Errorf("sheet %q: %w", s.Name, err)
		}
	}
	return nil
}

type decoder func(into any) error

// read calls f with a part, unless that is absent.
func (w *workbook) read(part string, f func(io.Reader) error) error {
	r, err := w.Open(part)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer r.Close()
	if info, err := r.Stat(); err != nil || info.Size() > MaxBytes {
		return fmt.Errorf("it unpacks to over %d MiB: export it as CSV", MaxBytes>>20)
	}
	if err := f(r); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// decode calls f at each element of that name in a part.
func (w *workbook) decode(part, element string, f func(decoder) error) error {
	return w.read(part, func(r io.Reader) error {
		for d := xml.NewDecoder(r); ; {
			token, err := d.Token()
			if start, ok := token.(xml.StartElement); ok && start.Name.Local == element {
				err = f(func(into any) error { return d.DecodeElement(into, &start) })
			}
			if err != nil {
				return err
			}
		}
	})
}

// parts returns the workbook's parts by their IDs.
func (w *workbook) parts() (map[string]string, error) {
	parts := map[string]string{}
	return parts, w.decode("xl/_rels/workbook.xml.rels", "Relationship", func(d decoder) error {
		var link struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		}
		err := d(&link)
		if parts[link.ID] = path.Join("xl", link.Target); path.IsAbs(link.Target) {
			parts[link.ID] = link.Target[1:]
		}
		return err
	})
}

func (w *workbook) readTexts() error {
	return w.read("xl/sharedStrings.xml", func(part io.Reader) error {
		return eachRow(part, "si", func(r *xmlRow) error { return w.texts.add(r.text) })
	})
}

// readStyles finds the styles that show a number as a date.
func (w *workbook) readStyles() error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	err := w.decode("xl/styles.xml", "styleSheet", func(d decoder) error { return d(&styles) })
	literal, dates := regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|\\.`), map[int]bool{}
	for _, f := range styles.Formats {
		dates[f.ID] = strings.ContainsAny(literal.ReplaceAllString(f.Code, ""), "ydhYDH")
	}
	for _, f := range styles.Cells {
		isDate, custom := dates[f.ID]
		w.dateStyle = append(w.dateStyle, isDate || !custom && (14 <= f.ID && f.ID <= 22 || 27 <= f.ID && f.ID <= 36 || 50 <= f.ID && f.ID <= 58))
	}
	return err
}

func (w *workbook) text(c cell) (string, error) {
	switch {
	case c.Type == "inlineStr":
		return c.Inline, nil
	case c.Value == "" && c.Formula != "" && c.Type != "str":
		return "=" + c.Formula, nil // no spreadsheet has worked it out yet
	case c.Value == "", c.Type != "" && c.Type != "n" && c.Type != "s":
		return c.Value, nil
	}
	return w.number(c)
}

// number reads a value that is an amount, a date, or the number of a shared text.
func (w *workbook) number(c cell) (string, error) {
	switch n, invalid := strconv.ParseFloat(c.Value, 64); {
	case invalid != nil:
		return c.Value, nil //nolint:nilerr // then it is text
	case c.Type == "s":
		return w.texts.get(int(min(n, MaxBytes)))
	case c.Style < uint(len(w.dateStyle)) && w.dateStyle[c.Style] && n >= 0 && n < 100_000:
		moment := w.epoch.Add(time.Duration(math.Round(n*86400)) * time.Second)
		if moment.Sub(w.epoch) < 24*time.Hour {
			return moment.Format(time.TimeOnly), nil
		} else if n == math.Trunc(n) {
			return dayOf(moment), nil
		}
		return moment.Format(time.DateTime), nil
	default:
		return stored + decimal(n), nil
	}
}

func (w *workbook) sheet(name, part string, f func(*sheet) error) error {
	copied, err := os.CreateTemp("", "sheet")
	if err != nil {
		return err
	}
	defer os.Remove(copied.Name())
	defer copied.Close()
	out, line, width, size := csv.NewWriter(bufio.NewWriterSize(copied, sampleBytes)), 0, 0, 0
	write := func(r *xmlRow) error {
		for line++; line < min(r.line, 1<<20); line++ { // so that messages name the sheet's own rows
			_ = out.Write(nil) // Flush reports it
		}
		cells, err := w.cells(r.cells)
		width = max(width, len(cells))
		for _, text := range cells {
			size += len(text)
		}
		if size += width; size > MaxBytes {
			return fmt.Errorf("it holds over %d MiB", MaxBytes>>20)
		}
		return errors.Join(err, out.Write(cells))
	}
	err = w.read(part, func(r io.Reader) error { return eachRow(r, "row", write) })
	if out.Flush(); err != nil || out.Error() != nil {
		return errors.Join(err, out.Error())
	}
	return f(&sheet{name: name, delimiter: ',', width: width, open: func() io.Reader { return io.NewSectionReader(copied, 0, math.MaxInt64) }})
}

// cells puts a row's cells in their columns.
func (w *workbook) cells(row []cell) ([]string, error) {
	cells, next := make([]string, 0, min(len(row), maxColumns)), 0
	for _, c := range row {
		place := 0
		for _, letter := range c.Column {
			place = min(place*26+int(letter-'A')+1, maxColumns+1)
		}
		next = max(place, next+1)
		if text, err := w.text(c); err != nil {
			return nil, err
		} else if text != "" && next > maxColumns {
			return nil, fmt.Errorf("it has over %d columns", maxColumns)
		} else if text != "" {
			cells = append(append(cells, make([]string, next-1-len(cells))...), text)
		}
	}
	return cells, nil
}
