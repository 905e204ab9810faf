// Package ics reads, expands and changes calendars in the iCalendar format
// (RFC 5545). Its input is hostile and often sloppy: the work is bounded, and
// an event that cannot be read is reported and does not hide the others.
package ics

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"bailey/packages/plain"
)

// MaxBytes is the size of the largest calendar.
const MaxBytes = 32 << 20

const (
	maxDepth = 16
	maxLines = 1 << 20
)

// A Component is what stands between BEGIN and END. A vCard is one too.
type Component struct {
	Name     string
	Props    []Prop
	Children []*Component
}

// A Prop is one line. Its name is in upper case, and the rest is as written,
// so that what Bailey does not understand is written back unchanged.
type Prop struct {
	Name   string
	Params string // each with its leading semicolon
	Value  string
}

// Parse returns the outermost components of data, which must be named name.
func Parse(data []byte, name string) ([]*Component, error) {
	if len(data) > MaxBytes || bytes.Count(data, []byte("\n")) > maxLines {
		return nil, fmt.Errorf("it has over %d MiB or %d lines: export a shorter period", MaxBytes>>20, maxLines)
	}
	// A fold may split a character, so lines are joined before they are decoded, and again for UTF-16.
	unfold := strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "", "\r ", "", "\r\t", "")
	if bytes.IndexByte(data, 0) < 0 {
		data = []byte(unfold.Replace(string(data)))
	}
	text := unfold.Replace(plain.Text(data))
	open := []*Component{{}}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		p, ok := parseLine(line)
		top, word := open[len(open)-1], strings.ToUpper(strings.TrimSpace(p.Value))
		switch {
		case !ok || len(open) == 1 && (p.Name != "BEGIN" || word != name):
		case p.Name == "BEGIN" && len(open) > maxDepth:
			return nil, errors.New("its parts are nested too deeply")
		case p.Name == "BEGIN":
			top.Children = append(top.Children, &Component{Name: word})
			open = append(open, top.Children[len(top.Children)-1])
		case p.Name == "END":
			open = open[:len(open)-1]
		default:
			top.Props = append(top.Props, p)
		}
	}
	switch {
	case len(open) > 1:
		return nil, fmt.Errorf("it ends in the middle of a %.40s: get the whole file again", open[len(open)-1].Name)
	case len(open[0].Children) == 0:
		return nil, fmt.Errorf("it has no line BEGIN:%s, so it is another kind of file", name)
	}
	return open[0].Children, nil
}

func parseLine(line string) (p Prop, ok bool) {
	colon := unquoted(line, ':')
	if colon < 0 {
		return p, false
	}
	name, _, _ := strings.Cut(line[:colon], ";")
	return Prop{strings.ToUpper(strings.Trim(name, " \t\ufeff")), line[len(name):colon], line[colon+1:]}, true
}

// unquoted returns the index of the first c outside quotes, or -1.
func unquoted(s string, c byte) int {
	quoted := false
	for i := range len(s) {
		if quoted = quoted != (s[i] == '"'); s[i] == c && !quoted {
			return i
		}
	}
	return -1
}

// Param returns a parameter's value without quotes.
func (p Prop) Param(name string) string {
	for rest := p.Params + ";"; ; {
		end := unquoted(rest, ';')
		if end < 0 {
			return ""
		}
		if key, value, _ := strings.Cut(rest[:end], "="); strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.Trim(value, `" `)
		}
		rest = rest[end+1:]
	}
}

var (
	unescape = strings.NewReplacer(`\\`, `\`, `\,`, `,`, `\;`, `;`, `\n`, "\n", `\N`, "\n")
	escape   = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `;`, `\;`, "\n", `\n`)
)

// Text returns the value as text.
func (p Prop) Text() string { return unescape.Replace(p.Value) }

// TextProp returns a line that holds text, and that no text can break out of.
func TextProp(name, text string) Prop {
	return Prop{Name: name, Value: escape.Replace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))}
}

// All returns the lines of that name.
func (c *Component) All(name string) (found []Prop) {
	for _, p := range c.Props {
		if p.Name == name {
			found = append(found, p)
		}
	}
	return found
}

// Get returns the first line of that name, or an empty one.
func (c *Component) Get(name string) Prop {
	if i := slices.IndexFunc(c.Props, func(p Prop) bool { return p.Name == name }); i >= 0 {
		return c.Props[i]
	}
	return Prop{}
}

// word returns a line's value as a keyword.
func (c *Component) word(name string) string {
	return strings.ToUpper(strings.TrimSpace(c.Get(name).Value))
}

func (c *Component) remove(names ...string) {
	c.Props = slices.DeleteFunc(c.Props, func(p Prop) bool { return slices.Contains(names, p.Name) })
}

func (c *Component) set(p Prop) {
	c.remove(p.Name)
	c.Props = append(c.Props, p)
}

// String returns the component as a file holds it.
func (c *Component) String() string {
	var b strings.Builder
	fold(&b, "BEGIN:"+c.Name)
	for _, p := range c.Props {
		fold(&b, p.Name+p.Params+":"+p.Value)
	}
	for _, child := range c.Children {
		b.WriteString(child.String())
	}
	fold(&b, "END:"+c.Name)
	return b.String()
}

func fold(b *strings.Builder, line string) {
	const width = 74
	for len(line) > width {
		cut := width
		for cut > width-utf8.UTFMax && !utf8.RuneStart(line[cut]) {
			cut--
		}
		b.WriteString(line[:cut] + "\r\n ")
		line = line[cut:]
	}
	b.WriteString(line + "\r\n")
}
