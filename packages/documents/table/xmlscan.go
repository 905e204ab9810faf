package table

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

const maxXMLPiece = 4 << 20

var errCutShort = errors.New("it is cut short: get the file again")

// newXMLScanner yields each tag, comment and run of text whole, and allocates
// nothing for it: encoding/xml would take two thirds of a large sheet's time.
func newXMLScanner(r io.Reader) *bufio.Scanner {
	s := bufio.NewScanner(r)
	s.Buffer(make([]byte, 64<<10), maxXMLPiece)
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		switch n := pieceLength(data); {
		case n > 0:
			return n, data[:n], nil
		case atEOF && len(bytes.TrimSpace(data)) > 0:
			return 0, nil, errCutShort
		}
		return 0, nil, nil
	})
	return s
}

// pieceLength is 0 or less if data does not hold all of its first piece.
func pieceLength(data []byte) int {
	if len(data) < 2 || data[0] != '<' {
		return bytes.IndexByte(data, '<')
	}
	if data[1] == '!' || data[1] == '?' {
		for _, ends := range [][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}} {
			if rest, ok := bytes.CutPrefix(data, []byte(ends[0])); ok {
				if _, after, closed := bytes.Cut(rest, []byte(ends[1])); closed {
					return len(data) - len(after)
				}
				return 0
			}
		}
	}
	var quote byte
	for i, b := range data {
		switch {
		case b != '>' && b != '"' && b != '\'':
		case b == quote:
			quote = 0
		case quote != 0:
		case b == '>':
			return i + 1
		default:
			quote = b
		}
	}
	return 0
}

// cutName splits what starts with a name into that, without its prefix, and the rest.
func cutName(tag []byte) (name, rest []byte) {
	start := 0
	for i, b := range tag {
		if b == ':' {
			start = i + 1
		} else if b <= ' ' || b == '>' || b == '/' || b == '=' {
			return tag[start:i], tag[i:]
		}
	}
	return nil, nil
}

// eachAttribute calls f with those of a tag, given from the end of its name.
func eachAttribute(rest []byte, f func(name, value []byte)) {
	for {
		for len(rest) > 0 && rest[0] <= ' ' {
			rest = rest[1:]
		}
		name, after := cutName(rest)
		for len(after) > 0 && after[0] != '"' && after[0] != '\'' {
			after = after[1:]
		}
		if len(after) == 0 {
			return
		}
		var value []byte
		value, rest, _ = bytes.Cut(after[1:], after[:1])
		f(name, value)
	}
}

// appendText adds a run of text or a CDATA section. encoding/xml reads one that is not plain.
func appendText(to, piece []byte) ([]byte, error) {
	if piece[0] != '<' && bytes.IndexByte(piece, '&') < 0 && bytes.IndexByte(piece, '\r') < 0 && utf8.Valid(piece) {
		return append(to, piece...), nil
	}
	token, err := xml.NewDecoder(bytes.NewReader(piece)).RawToken()
	text, ok := token.(xml.CharData)
	if !ok {
		return nil, fmt.Errorf("it is damaged: get the file again (%v)", err) //nolint:errorlint // io.EOF must not pass for the part's end
	}
	return append(to, text...), nil
}
