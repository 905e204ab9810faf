package table

import (
	"encoding/xml"
	"errors"
	"io"
	"strconv"
)

type cell struct {
	Place, Type            string
	Style                  uint
	Value, Formula, Inline string
}

// An xmlRow is a sheet's row, or a shared text.
type xmlRow struct {
	line  int
	cells []cell

	cell     cell   // the one being read
	text     []byte // of its <t> elements
	chars    []byte // since the last start tag
	phonetic bool   // inside a reading aid, which is no part of the text
}

// eachRow calls f after each element of that name, with a row that is valid
// until f returns. It reads raw tokens, for decoding by reflection takes most of
// a large sheet's time. At the end of a whole part it returns io.EOF.
func eachRow(d *xml.Decoder, element string, f func(*xmlRow) error) error {
	var r xmlRow
	for depth := 0; ; {
		token, err := d.RawToken()
		switch t := token.(type) {
		case xml.StartElement:
			if depth++; t.Name.Local == element {
				r.line, r.cells, r.text = 0, r.cells[:0], r.text[:0]
			}
			r.start(t)
		case xml.CharData:
			r.chars = append(r.chars, t...)
		case xml.EndElement:
			depth--
			if r.end(t.Name.Local); t.Name.Local == element {
				err = f(&r)
			}
		}
		if errors.Is(err, io.EOF) && depth != 0 {
			return errors.New("it is cut short: get the file again")
		} else if err != nil {
			return err
		}
	}
}

func (r *xmlRow) start(t xml.StartElement) {
	attribute := func(name string) string {
		for _, a := range t.Attr {
			if a.Name.Local == name {
				return a.Value
			}
		}
		return ""
	}
	number := func(name string) uint32 {
		n, _ := strconv.ParseUint("0"+attribute(name), 10, 31) // it may be left out
		return uint32(n)
	}
	switch r.chars = r.chars[:0]; t.Name.Local {
	case "row":
		r.line = int(number("r"))
	case "c":
		r.cell, r.text = cell{Place: attribute("r"), Type: attribute("t"), Style: uint(number("s"))}, r.text[:0]
	case "rPh":
		r.phonetic = true
	}
}

func (r *xmlRow) end(name string) {
	switch name {
	case "v":
		r.cell.Value = string(r.chars)
	case "f":
		r.cell.Formula = string(r.chars)
	case "t":
		if !r.phonetic {
			r.text = append(r.text, r.chars...)
		}
	case "rPh":
		r.phonetic = false
	case "c":
		r.cell.Inline = string(r.text)
		r.cells = append(r.cells, r.cell)
	}
}
