package text

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// fromDOCX returns the body, and then headers, footers and notes (ECMA-376).
func fromDOCX(data []byte) (string, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", fmt.Errorf("the file is damaged: get it again (%w)", err)
	}
	var parts []*zip.File
	var size uint64
	for _, pattern := range []string{`^word/document\d?\.xml$`, `^word/(header|footer|footnotes|endnotes|comments)\d*\.xml$`} {
		wanted := regexp.MustCompile(pattern)
		for _, f := range archive.File {
			if wanted.MatchString(f.Name) {
				parts, size = append(parts, f), size+min(f.UncompressedSize64, maxBytes+1)
			}
		}
		if len(parts) == 0 {
			return "", errors.New("this is not a DOCX file. If it is XLSX, query it as a table; if it is an archive, unzip it")
		}
	}
	if size > maxBytes {
		return "", fmt.Errorf("its text unpacks to over %d MiB", maxBytes>>20)
	}
	var texts []string
	for _, f := range parts {
		text, err := wordText(f)
		if err != nil {
			return "", fmt.Errorf("the file is damaged: get it again (%w)", err)
		}
		if text != "" && !slices.Contains(texts[max(0, len(texts)-10):], text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n") + "\n", nil
}

// wordText puts a paragraph or a table's row on a line. Text that a tracked change removed is left out.
func wordText(f *zip.File) (string, error) {
	r, err := f.Open()
	if err != nil {
		return "", err
	}
	defer r.Close()
	var out []byte
	inText, cells := false, 0
	for d := xml.NewDecoder(r); err == nil; {
		var token xml.Token
		switch token, err = d.Token(); t := token.(type) {
		case xml.CharData:
			if inText {
				out = append(out, t...)
			}
		case xml.StartElement:
			switch name := t.Name.Local; name {
			case "Fallback", "moveFrom", "tabs", "pPrChange": // copies of other text, and settings
				err = d.Skip()
			case "tc":
				cells++
			default:
				inText = name == "t"
				out = append(out, wordMarks[name]...)
			}
		case xml.EndElement:
			switch inText = false; {
			case t.Name.Local == "tc":
				out, cells = append(out, "| "...), cells-1
			case t.Name.Local == "p" && cells > 0:
				out = append(out, ' ')
			case t.Name.Local == "p" || t.Name.Local == "tr":
				out = append(out, '\n')
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimSpace(string(out)), err
}

var wordMarks = map[string]string{"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "numPr": "- ", "tr": "| "}
