package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"bailey/packages/plain"
)

const sampleBytes = 64 << 10

// A sheet is rows of cells that can be read more than once.
type sheet struct {
	name      string
	open      func() io.Reader // the text, from its start
	delimiter rune
	width     int  // shorter rows are filled up to it
	sloppy    bool // quotes stand in the middle of cells
	probing   bool // the delimiter is only being tried
	notes     []string
}

// openCSV finds the encoding, line ends and delimiter of a file.
func openCSV(file *io.SectionReader, encodingName string) (*sheet, error) {
	raw := func() io.Reader { return io.NewSectionReader(file, 0, file.Size()) }
	_, invalid := io.Copy(io.Discard, transform.NewReader(raw(), encoding.UTF8Validator))
	decoder := func() transform.Transformer { return plain.Decoder(invalid == nil) }
	s := &sheet{open: func() io.Reader { return transform.NewReader(raw(), decoder()) }}
	if encodingName != "" {
		named, err := htmlindex.Get(encodingName)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not an encoding: give one like windows-1251, gbk or shift_jis", encodingName)
		}
		decoder = func() transform.Transformer { return named.NewDecoder() }
	} else if invalid != nil {
		s.notes = []string{"The file is not UTF-8. If names look garbled, set encoding."}
	}
	sample, err := io.ReadAll(io.LimitReader(s.open(), sampleBytes))
	switch start := bytes.TrimSpace(sample); {
	case err != nil:
		return nil, err
	case bytes.IndexByte(sample, 0) >= 0 || bytes.HasPrefix(start, []byte("<")) || bytes.HasPrefix(start, []byte("%PDF")):
		return nil, errors.New("this is not CSV or XLSX: read it as a document, or export it as one of those (if it is UTF-16, set encoding)")
	case bytes.Count(sample, []byte("\r")) > 2*bytes.Count(sample, []byte("\n"))+1:
		decoded := s.open
		s.open = func() io.Reader {
			return transform.NewReader(decoded(), runes.Map(func(r rune) rune {
				if r == '\r' {
					return '\n'
				}
				return r
			}))
		}
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
	}
	s.delimiter = delimiter(sample)
	return s, nil
}

// delimiter returns the one that gives the most rows of one width, and the most dates and numbers.
func delimiter(sample []byte) (best rune) {
	best, top := ',', 0
	for _, candidate := range "\t;,|" {
		s := sheet{open: func() io.Reader { return bytes.NewReader(sample) }, delimiter: candidate, sloppy: true, probing: true}
		widths, values, score := map[int]int{}, 0, 0
		rows, _ := s.head() // the sample may end anywhere
		for _, r := range rows {
			if len(r.cells) > 1 {
				widths[len(r.cells)]++
				values += r.values
				score = max(score, widths[len(r.cells)]*min(len(r.cells), 3))
			}
		}
		if score += values; score > top {
			best, top = candidate, score
		}
	}
	return best
}

// each calls f with every row that is not empty, and its line. f may not keep cells.
func (s *sheet) each(f func(line int, cells []string) error) error {
	r := csv.NewReader(bufio.NewReaderSize(s.open(), sampleBytes))
	r.Comma, r.LazyQuotes, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = s.delimiter, s.sloppy, -1, true, s.delimiter != '\t'
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := r.FieldPos(0)
		empty := true
		for i, cell := range cells {
			if s.sloppy && !s.probing && strings.Contains(cell, "\n") && strings.ContainsRune(cell, s.delimiter) {
				return fmt.Errorf("line %d: a quotation mark is not closed, so rows run together: mend that line in a copy", line)
			}
			cells[i] = clean(cell)
			empty = empty && cells[i] == ""
		}
		if empty {
			continue
		}
		if err := f(line, append(cells, make([]string, max(0, s.width-len(cells)))...)); err != nil {
			return err
		}
	}
}

// clean removes padding, and what keeps a spreadsheet from reading a cell as a formula.
func clean(cell string) string {
	cell = strings.TrimPrefix(strings.TrimSpace(cell), "\ufeff")
	if inner, ok := strings.CutPrefix(cell, `="`); ok {
		return strings.TrimSuffix(inner, `"`)
	}
	if len(cell) > 1 && cell[0] == '\'' && strings.ContainsRune("0123456789-+=", rune(cell[1])) {
		return strings.TrimSuffix(cell[1:], "'")
	}
	return cell
}
