// Package plain turns the bytes of a text file that names no encoding into text.
package plain

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decoder follows a byte order mark. Without one it reads UTF-8 if the file is
// valid as that, and else Windows-1252.
func Decoder(validUTF8 bool) transform.Transformer {
	var unmarked encoding.Encoding = charmap.Windows1252
	if validUTF8 {
		unmarked = unicode.UTF8
	}
	return unicode.BOMOverride(unmarked.NewDecoder())
}

// Text decodes a whole file.
func Text(data []byte) string {
	text, _, _ := transform.Bytes(Decoder(utf8.Valid(data)), data) // these decoders replace what is wrong
	return strings.ToValidUTF8(string(text), "\ufffd")
}
