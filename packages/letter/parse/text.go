package parse

import (
	"bytes"
	"io"
	"mime"
	"net/mail"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bailey/packages/clip"
	"bailey/packages/plain"
)

// aliases are names that mailers use and browsers do not.
var aliases = map[string]string{"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874", "latin-1": "latin1", "latin-9": "l9"}

// decode reads a charset's name as browsers do, so that gb2312 means GBK, as it does to those who send it.
func (m *message) decode(data []byte, charset string) string {
	charset, _, _ = strings.Cut(strings.ToLower(charset), "*") // a language may follow
	if alias, ok := aliases[charset]; ok {
		charset = alias
	}
	if charset == "" || charset == "us-ascii" || charset == "ascii" {
		return plain.Text(data)
	}
	e, err := htmlindex.Get(charset)
	if err != nil || e == encoding.Replacement {
		m.Problem, e = "its character set is unknown, so some letters may be wrong", unicode.UTF8
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(e.NewDecoder()), data) // these decoders replace what is wrong
	return strings.ToValidUTF8(string(text), "\ufffd")
}

// text returns a part's content as UTF-8, with the lines of RFC 3676 joined.
func (m *message) text(p part) string {
	_, params := p.media("content-type")
	text := strings.ReplaceAll(m.decode(p.content(), params["charset"]), "\r\n", "\n")
	if strings.EqualFold(params["format"], "flowed") && strings.EqualFold(params["delsp"], "yes") {
		text = strings.NewReplacer("\n-- \n", "\n-- \n", " \n", "").Replace(text)
	}
	return text
}

var encodedWord = regexp.MustCompile(`=\?([^?\s]+)\?([bBqQ])\?([^?]*)\?=`)

// words decodes a field. Neighbouring words of one charset are decoded together,
// for mailers split characters between them.
func (m *message) words(field string) string {
	if !utf8.ValidString(field) {
		field = plain.Text([]byte(field))
	}
	var out strings.Builder
	var held []byte
	charset, done := "", 0
	for _, at := range encodedWord.FindAllStringSubmatchIndex(field, -1) {
		between, next, content := field[done:at[0]], strings.ToLower(field[at[2]:at[3]]), []byte(field[at[6]:at[7]])
		if done > 0 && strings.TrimSpace(between) == "" {
			between = ""
		}
		if between != "" || next != charset {
			out.WriteString(m.decode(held, charset) + between)
			held = nil
		}
		if charset, done = next, at[1]; strings.EqualFold(field[at[4]:at[5]], "b") {
			held = append(held, fromBase64(content)...)
		} else {
			held = append(held, fromQuoted(bytes.ReplaceAll(content, []byte("_"), []byte(" ")))...)
		}
	}
	return out.String() + m.decode(held, charset) + field[done:]
}

var bareAddress = regexp.MustCompile(`[^\s<>,;:"]+@[^\s<>,;:"]+`)

// people reads a list of addresses. From one that breaks the grammar it takes whatever looks like an address.
func (m *message) people(field string) (out []string) {
	parser := mail.AddressParser{WordDecoder: &mime.WordDecoder{CharsetReader: func(charset string, r io.Reader) (io.Reader, error) {
		data, err := io.ReadAll(r)
		return strings.NewReader(m.decode(data, charset)), err
	}}}
	list, err := parser.ParseList(plain.Text([]byte(field)))
	if err != nil {
		for _, address := range bareAddress.FindAllString(field, maxPeople) {
			list = append(list, &mail.Address{Address: address})
		}
	}
	for _, a := range list[:min(len(list), maxPeople)] {
		name := strings.NewReplacer("<", "", ">", "").Replace(m.words(a.Name)) // so that it cannot pose as the address
		out = append(out, strings.TrimSpace(clip.Line(name, 200)+" <"+clip.Line(a.Address, 254)+">"))
	}
	return out
}
