package mail

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/emersion/go-message/mail"

	"bailey/packages/api"
	"bailey/packages/letter"
)

const (
	maxRecipients = 50
	maxFiles      = 20
	cardRoom      = 48 << 10 // for the text and the files; the rest of a card is for the headers
)

// An outgoing is a mail with nothing left to default. Its recipients are bare
// addresses: a name beside one would only be a way to mislead the owner.
type outgoing struct {
	api.Mail
	Thread []string `json:"thread,omitempty"`
}

func parseAddress(text string) (string, error) {
	a, err := mail.ParseAddress(letter.Address(strings.TrimSpace(text)))
	if err != nil || strings.Count(text, "<") > 1 || strings.ContainsFunc(text, unicode.IsControl) || len(a.Address) > 254 || strings.Count(a.Address, "@") != 1 ||
		strings.ContainsFunc(a.Address, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),:;<>[\]`, r) }) {
		return "", fmt.Errorf("%.100q is not one address in ASCII, like ann@example.com", text)
	}
	local, domain, _ := strings.Cut(a.Address, "@")
	return local + "@" + strings.ToLower(domain), nil
}

// complete fills in what a reply leaves out, and checks the whole.
func (s *service) complete(ctx context.Context, in api.Mail) (*mailbox, outgoing, error) {
	o := outgoing{Mail: in}
	if in.Answers != "" {
		m, err := s.get(ctx, in.Answers, glance, 0)
		if err != nil {
			return nil, o, err
		}
		o.answer(m)
	}
	a, err := s.book.Get(ctx, o.Account)
	if err != nil {
		return nil, o, err
	}
	o.Account, o.Text = a.Name, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(o.Text)
	for _, list := range [][]string{o.To, o.Cc, o.Bcc} {
		for i := range list {
			if list[i], err = parseAddress(list[i]); err != nil {
				return nil, o, err
			}
		}
	}
	return a, o, o.check()
}

func (o *outgoing) answer(m *message) {
	o.Account, o.Thread = cmp.Or(o.Account, m.Account), m.Thread
	if o.Subject == "" {
		if o.Subject = m.Subject; !strings.HasPrefix(strings.ToLower(m.Subject), "re:") {
			o.Subject = "Re: " + m.Subject
		}
	}
	switch {
	case len(o.To) > 0:
	case strings.EqualFold(letter.Address(m.sender()), m.Account):
		o.To = m.To
	case len(m.ReplyTo) > 0:
		o.To = m.ReplyTo
	default:
		o.To = m.From
	}
}

func (o *outgoing) check() error {
	size, lines := 0, o.Subject
	for _, f := range o.Files {
		size, lines = size+len(f.Data), lines+f.Name
	}
	switch {
	case len(o.To)+len(o.Cc)+len(o.Bcc) > maxRecipients:
		return fmt.Errorf("a mail may have up to %d recipients", maxRecipients)
	case len(o.Files) > maxFiles || size > api.MaxMailFiles:
		return fmt.Errorf("a mail may have up to %d files, of %d MiB together", maxFiles, api.MaxMailFiles>>20)
	case len(o.Subject) > 900 || strings.ContainsFunc(lines, unicode.IsControl) || strings.Contains(lines, "=?"):
		return errors.New("the subject and each file's name must be one short line of plain text")
	}
	return nil
}

func (o *outgoing) recipients() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.To, o.Cc, o.Bcc))))
}

// card returns all of o that a job controls.
func (o *outgoing) card(a *mailbox) string {
	text := "From: " + a.Setting.Address + "\n"
	for i, list := range [][]string{o.To, o.Cc, o.Bcc} {
		if len(list) > 0 {
			text += []string{"To: ", "Cc: ", "Bcc: "}[i] + strings.Join(list, ", ") + "\n"
		}
	}
	text += "Subject: " + o.Subject + "\n"
	if o.Answers != "" {
		text += "In reply to: " + o.Answers + "\n"
	}
	room := cardRoom - len(o.Text)
	for _, f := range o.Files {
		content := quote(f.Data, room)
		room -= len(content)
		text += fmt.Sprintf("Attached: %s (%d bytes, SHA-256 %x)\n%s", f.Name, len(f.Data), sha256.Sum256(f.Data), content)
	}
	return text + "\n" + o.Text
}

// quote returns a file as a card shows it: whole, or not at all, since a start would vouch for the rest.
func quote(data []byte, room int) string {
	if len(data) <= room && utf8.Valid(data) && !bytes.Contains(data, []byte{0}) {
		if text := "> " + strings.ReplaceAll(strings.TrimSuffix(string(data), "\n"), "\n", "\n> ") + "\n"; len(text) <= room {
			return text
		}
	}
	return "NOT SHOWN: this file is too long or is not text. Whatever its name, it may hold anything that the job has read.\n"
}

// encode returns the message as it is sent. The owner's own copy is bcc followed by that.
func (o *outgoing) encode(a *mailbox) (bcc, whole []byte, err error) {
	var h mail.Header
	h.SetDate(time.Now())
	h.SetAddressList("From", []*mail.Address{{Name: a.Setting.Sender, Address: a.Setting.Address}})
	for name, list := range map[string][]string{"To": o.To, "Cc": o.Cc} {
		if len(list) > 0 {
			h.Set(name, strings.Join(list, ", "))
		}
	}
	h.SetSubject(o.Subject)
	h.SetMessageID(rand.Text() + a.Setting.Address[strings.LastIndexByte(a.Setting.Address, '@'):])
	if len(o.Thread) > 0 {
		h.SetMsgIDList("In-Reply-To", o.Thread[len(o.Thread)-1:])
		h.SetMsgIDList("References", o.Thread)
	}
	if len(o.Bcc) > 0 {
		bcc = []byte("Bcc: " + strings.Join(o.Bcc, ",\r\n ") + "\r\n")
	}
	var b bytes.Buffer
	err = o.write(&b, h)
	return bcc, b.Bytes(), err
}

func (o *outgoing) write(w io.Writer, h mail.Header) error {
	charset := map[string]string{"charset": "utf-8"}
	fill := func(part io.WriteCloser, err error, content []byte) error {
		if err != nil {
			return err
		}
		_, err = part.Write(content)
		return errors.Join(err, part.Close())
	}
	if len(o.Files) == 0 {
		h.SetContentType("text/plain", charset)
		part, err := mail.CreateSingleInlineWriter(w, h)
		return fill(part, err, []byte(o.Text))
	}
	parts, err := mail.CreateWriter(w, h)
	if err != nil {
		return err
	}
	var text mail.InlineHeader
	text.SetContentType("text/plain", charset)
	part, err := parts.CreateSingleInline(text)
	failed := fill(part, err, []byte(o.Text))
	for _, f := range o.Files {
		var file mail.AttachmentHeader
		file.Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(f.Name)), "application/octet-stream"))
		file.SetFilename(f.Name)
		part, err := parts.CreateAttachment(file)
		failed = errors.Join(failed, fill(part, err, f.Data))
	}
	return errors.Join(failed, parts.Close())
}
