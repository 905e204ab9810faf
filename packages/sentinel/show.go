package sentinel

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/label"
)

// show makes a card ready for the owner. Every fact comes from the action.
func (set *settings) show(c *card, reason string) api.Card {
	a := &c.action
	v := api.Card{
		ID: c.ID, Time: c.Time, Kind: a.Job.Kind, Task: a.Job.Task, Chat: a.Job.Chat,
		Title: line(a.Job.Title), Request: line(a.Job.Request),
		Class: a.Class, Via: a.Via, Destination: line(a.Target.String()),
		Summary: line(a.Summary), Content: spell(string(a.Payload)),
		Size: a.Size, Partial: a.Size > int64(len(a.Payload)), Stream: a.Stream,
		Sources: set.names(a.Labels.Private()), Reason: line(reason), Lifetimes: c.lifetimes(),
		Screenshot: a.Screenshot, MayOrder: a.MayOrder, Lasting: a.Standing || a.Via == action.Change,
	}
	warn := func(when bool, format string, args ...any) {
		if when {
			v.Warnings = append(v.Warnings, fmt.Sprintf(format, args...))
		}
	}
	if a.Target.Port != 0 {
		v.Warnings = hostWarnings(a.Target.Host, set.knownHosts())
	}
	if a.Class == action.Pay {
		v.Warnings = set.payWarnings(a)
	}
	warn(v.Summary != a.Summary || strings.Contains(v.Content, "⟨"), "It holds hidden characters, or bytes that are not text. They are spelt out between ⟨ and ⟩.")
	warn(v.Partial && !a.Stream, "It is too large to show whole: you see the first %d of %d bytes, and would approve all of them.", len(a.Payload), a.Size)
	warn(a.Stream, "This is open-ended: once it is allowed, the job can go on sending anything that it has read, and no card shows it.")
	warn(a.MayOrder, "This could be an order in disguise. Allow it only if you can see that it buys nothing: a real order comes on a card that says Pay.")
	warn(a.Credential, "It uses a secret that you stored for this site, so it acts as you.")
	warn(a.Via == action.HTTP, "It is not encrypted, so others on the way can read it.")
	warn(a.Labels.Has(label.Workspace), "The workspace may hold a copy of anything that any job has read.")
	warn(a.Labels.Has(label.Untrusted), "The job has read words that are not yours, which may have misled it.")
	return v
}

// names spells out labels, and hides none for want of a name.
func (set *settings) names(labels label.Set) []string {
	names := labels.Names(set.Accounts)
	for rest := labels; rest != 0; rest &= rest - 1 {
		if len((rest & -rest).Names(set.Accounts)) == 0 {
			return append(names, "unknown")
		}
	}
	return names
}

func (set *settings) showEntry(e *audit.Entry) api.AuditRecord {
	r := api.AuditRecord{
		Index: e.Index, Time: e.Time, Event: string(e.Event), By: e.By, Card: e.Card,
		Kind: e.Job.Kind, Job: e.Job.ID, Labels: set.names(e.Labels), Class: e.Class, Via: e.Via, Size: e.Size,
		Erased: e.Gone, Destination: line(e.Target.String()), Summary: line(e.Summary), Reason: line(e.Reason),
		Task: e.Job.Task, Title: line(e.Job.Title), Request: line(e.Job.Request), Content: spell(string(e.Payload)),
	}
	if e.Digest != [len(e.Digest)]byte{} {
		r.Digest = hex.EncodeToString(e.Digest[:])
	}
	return r
}

// maxMarks is how many accents in a row any script needs. More hide data, or the lines around them.
const maxMarks = 4

// spell writes out all that the eye would miss in text. It loses nothing but
// the carriage return before a line feed.
func spell(text string) string {
	var b strings.Builder
	for marks := 0; text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if marks++; !unicode.IsMark(r) {
			marks = 0
		}
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, "⟨0x%02X⟩", text[0])
		case strings.HasPrefix(text, "\r\n"):
		case hidden(r) || marks > maxMarks:
			fmt.Fprintf(&b, "⟨U+%04X⟩", r)
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

func hidden(r rune) bool {
	const blankBraille = 0x2800
	return r != '\n' && r != '\t' && (!unicode.IsPrint(r) || r == '⟨' || r == blankBraille ||
		r > unicode.MaxASCII && unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}

// line is spell for a field of one line, which must not pose as several.
func line(text string) string {
	return breaks.Replace(spell(text))
}

var breaks = strings.NewReplacer("\n", "⟨U+000A⟩", "\t", "⟨U+0009⟩")
