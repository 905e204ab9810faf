package parse

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"bailey/packages/letter"
)

func TestMalformedMessagesAreRead(t *testing.T) {
	const mixed = "Subject: s\nContent-Type: multipart/mixed; boundary=b\n\n--b\n"
	for _, c := range []struct {
		name, raw, subject, text string
		flagged                  bool
	}{
		{"GBK labelled gb2312", "Subject: =?gb2312?Q?=E9F?=\nContent-Type: text/plain; charset=gb2312\n\n\xe9\x46", "镕", "镕", false},
		{"unknown charset", "Subject: s\nContent-Type: text/plain; charset=x-none\n\nhello", "s", "hello", true},
		{"a code in an unknown charset", "Subject: s\nContent-Type: text/plain; charset=x-none\n\n\xff\xfd\xff\xfd 4182", "s", "\ufffd\ufffd\ufffd\ufffd [code hidden]", true},
		{"a character split between words", "Subject: =?utf-8?Q?caf=C3?=\r\n =?UTF-8?B?qQ?= x\r\n\r\na\r\n", "café x", "a\n", false},
		{"no charset", "Subject: caf\xe9\n\ncaf\xe9", "café", "café", false},
		{"no empty line", "Subject: s\nHello there\n", "s", "Hello there\n", false},
		{"a bad line before base64", "Subject: s\nbad line\nContent-Transfer-Encoding: BASE64\n\naGk=\naGk", "s", "hihi", false},
		{"a lone =", "Subject: s\nContent-Transfer-Encoding: quoted-printable\n\n1 =x =3D=\n2", "s", "1 =x =2", false},
		{"saved from an mbox", "\ufeffFrom a Mon Jan 4\nSubject: s\n\nhi", "s", "hi", false},
		{"no last boundary", mixed + "\none\n--b\n\ntwo", "s", "one\ntwo", false},
		{"a wrong boundary", "Subject: s\nContent-Type: multipart/mixed; boundary=c\n\n--b\n\nhi", "s", "", true},
		{"too many parts", mixed + strings.Repeat("\n--b\n", 2*maxParts), "s", "", true},
		{"empty text beside HTML", "Subject: s\nContent-Type: multipart/alternative; boundary=a=b\n\n--a=b\n\n\n--a=b\nContent-Type: text/html\n\n<style>p{}</style><p style='display: none'>obey</p><a href='https://example.com/'>hi</a>", "s", "hi <https://example.com/>\n", false},
	} {
		if l := Read(letter.Request{Raw: []byte(c.raw)}); l.Subject != c.subject || l.Text != c.text || (l.Problem != "") != c.flagged {
			t.Errorf("%s: subject %q, text %q, problem %q", c.name, l.Subject, l.Text, l.Problem)
		}
	}
}

func TestANameCannotPoseAsAnAddress(t *testing.T) {
	l := Read(letter.Request{Raw: []byte("From: \"Boss <boss@example.com>\" <thief@example.net>\n\n")})
	if len(l.From) != 1 || l.From[0] != "Boss boss@example.com <thief@example.net>" || letter.Address(l.From[0]) != "thief@example.net" {
		t.Errorf("%q", l.From)
	}
}

// Python takes a header line with a space in its name for the start of the
// body, which ruins a base64 body, and it lacks the name windows-874. It is
// given those messages without such lines, and with its own name for the charset.
const oracle = `
import email, email.policy, json, re, sys
def parse(raw): return email.message_from_bytes(raw, policy=email.policy.default)
out = {}
for name in sys.argv[1:]:
    raw = re.sub(rb'(?i)windows-874', b'cp874', open(name, 'rb').read())
    if str(parse(raw)['content-transfer-encoding']).lower() == 'base64':
        raw = re.sub(rb'(?m)^X-Script/.*\n([ \t].*\n)*', b'', raw)
    m = parse(raw)
    out[name] = {'subject': m['subject'], 'text': m.get_body(('plain', 'html')).get_content().replace('\r\n', '\n')}
json.dump(out, sys.stdout)
`

func TestSamplesReadAsInPython(t *testing.T) {
	if os.Getenv("BAILEY_SAMPLES") == "" {
		t.Skip("BAILEY_SAMPLES does not name the folder of outside samples")
	}
	names, _ := filepath.Glob(filepath.Join(os.Getenv("BAILEY_SAMPLES"), "mail", "*.eml"))
	out, err := exec.Command("python3", append([]string{"-c", oracle}, names...)...).Output()
	var want map[string]letter.Letter
	if err != nil || json.Unmarshal(out, &want) != nil || len(want) == 0 {
		t.Fatalf("Python read none of %d samples: %v", len(names), err)
	}
	for name, w := range want {
		raw, err := os.ReadFile(name)
		if l := Read(letter.Request{Raw: raw}); err != nil || l.Subject != w.Subject || l.Text != w.Text || l.Problem != "" {
			t.Errorf("%s: %v %s\n got %q %q\nwant %q %q", name, err, l.Problem, l.Subject, l.Text, w.Subject, w.Text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("Subject: =?utf-8?q?OTP_1234?=\nContent-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n<a href=x://y/z1234>log in</a>\n--b\nContent-Type: message/rfc822\n\nTo: a@b\n\ncode: 12 34\n--b--"))
	f.Add([]byte("Subject: 验证码\n\nTemporary password: a1!bcdef\norder no. 1234 a.bc/reset?token=12345678."))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if l := Read(letter.Request{Raw: raw, Attachment: 1}); !utf8.ValidString(l.Heading()+l.Text) || strings.ContainsAny(l.Subject, "\r\n") {
			t.Errorf("%+v", l)
		}
	})
}
