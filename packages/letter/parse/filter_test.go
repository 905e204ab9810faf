package parse

import (
	"encoding/json"
	"fmt"
	"mime"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bailey/packages/codes"
	"bailey/packages/letter"
)

var (
	marked = regexp.MustCompile(`⟦(.*?)⟧`)
	cells  = regexp.MustCompile(`⟧(</?t[dh][^>]*>|</?(b|span|strong)[^>]*>| )+⟦`)
	unmark = strings.NewReplacer("⟦", "", "⟧", "", "¶", "\n").Replace
)

func compose(subject, body string) []byte {
	kind := "text/plain"
	if strings.HasPrefix(body, "<") {
		kind = "text/html"
	}
	return fmt.Appendf(nil, "From: a@example.com\nSubject: %s\nContent-Type: %s; charset=utf-8\n\n%s", mime.BEncoding.Encode("utf-8", subject), kind, body)
}

// secretsOf returns what is marked in a message. A code that is spread over cells is one, with spaces in it.
func secretsOf(subject, body string) (secrets []string) {
	for _, m := range marked.FindAllStringSubmatch(subject+"\n"+cells.ReplaceAllString(body, " "), -1) {
		secrets = append(secrets, m[1])
	}
	return secrets
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

type score struct{ secrets, shown, ordinary, changed int }

// add scores a message in the form of testdata's lines, and says what went wrong with it.
func (s *score) add(subject, body string) (wrong string) {
	l := Read(letter.Request{Raw: compose(unmark(subject), unmark(body))})
	seen, secrets := l.Subject+"\n"+l.Text, secretsOf(subject, body)
	if len(secrets) == 0 {
		if s.ordinary++; l.Hidden > 0 {
			s.changed++
			return "changed: " + seen
		}
	}
	for _, secret := range secrets {
		s.secrets++
		shown := func(piece string) bool { return len([]rune(piece)) > 2 && strings.Contains(seen, piece) }
		if strings.Contains(squeeze(seen), squeeze(secret)) || slices.ContainsFunc(strings.Fields(secret), shown) {
			s.shown++
			wrong = "shown: " + seen
		}
	}
	return wrong
}

type labelled struct{ language, subject, body string }

func labelledSet(t *testing.T, name string) (set []labelled) {
	data, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if f := strings.SplitN(strings.TrimSpace(line), " | ", 3); len(f) == 3 && line[0] != '#' {
			set = append(set, labelled{f[0], f[1], f[2]})
		} else if line[0] != '#' && line != "\n" {
			t.Fatalf("%s: want language | subject | body, got %q", name, line)
		}
	}
	return set
}

// The aim is set for a set of which half was never tuned on. That half is also scored alone.
func TestLabelledMessages(t *testing.T) {
	tuned, heldOut := labelledSet(t, "tuned"), labelledSet(t, "heldout")
	scoreSet(t, "held out", heldOut)
	for name, set := range map[string][]labelled{"tuned": tuned, "half held out": slices.Concat(heldOut, tuned[len(tuned)-len(heldOut):])} {
		if s := scoreSet(t, name, set); (s.secrets-s.shown)*100 < 99*s.secrets || s.changed*100 > 2*s.ordinary {
			t.Errorf("%s: want at least 99%% hidden and at most 2%% changed: %+v", name, s)
		}
	}
}

func scoreSet(t *testing.T, name string, set []labelled) (s score) {
	languages := map[string]bool{}
	for _, m := range set {
		languages[m.language] = true
		if wrong := s.add(m.subject, m.body); wrong != "" {
			t.Logf("%s: %q", name, wrong)
		}
	}
	t.Logf("%s: %d messages in %d languages: %+v", name, len(set), len(languages), s)
	return s
}

func TestCodesGoAndOtherNumbersStay(t *testing.T) {
	for _, c := range [][2]string{
		{"Hi", "验证码⟦418205⟧"}, {"Hi", "Code: ⟦qT7kp⟧"}, {"Your code is ⟦418205⟧", "Hello"},
		{"Hi", "<p>Your code</p><table><tr><td>⟦418⟧</td><td>⟦205⟧</td></tr></table>"},
		{"Hi", "<table><tr><td>⟦418⟧</td><td>⟦205⟧</td></tr></table>"},
		{"Hi", "Your code is ⟦41\u200b82\u200b05⟧"},
		{"Hi", "Sign in: https://example.com/l/⟦Zk3fQp9xLm2T⟧"},
		{"Hi", "Your code is ⟦418205⟧, or open https://example.com/?c=⟦418205⟧"},
		{"Hi", "ኮድዎ ይህ ነው ⟦4182⟧"},
		{"Hi", "<p>Enter <b>⟦5207⟧</b> there.</p>"}, {"Hi", "We have 5207 waiting."}, {"Hi", "Neem over: ⟦8160⟧"}, {"Hi", "Churn: 8160"},
		{"Karibu", "Bofya https://s.example/login/⟦Lm20Qp93Xs⟧"}, {"Karibu", "Bofya https://s.example/photos/Lm20Qp93Xs"},
		{"Hi", "order 418205"}, {"Hi", "postal code 10115"}, {"Hi", "exit code 1337"},
	} {
		if wrong := new(score).add(c[0], c[1]); wrong != "" {
			t.Errorf("%q", wrong)
		}
	}
	l := Read(letter.Request{Raw: compose("Hi", "Your verification code for order 5512345 is 418205.")})
	if want := "Your verification code for order 5512345 is " + codes.HiddenCode + "."; l.Text != want {
		t.Errorf("got %q", l.Text)
	}
}

func TestStressLeavesNoTrace(t *testing.T) {
	if l := Read(letter.Request{Raw: compose("Hi", "<p>Order <b> 48213</b></p>")}); l.Text != "Order 48213\n" {
		t.Errorf("got %q", l.Text)
	}
}

func TestNoPartOfAMessageShowsItsCode(t *testing.T) {
	raw := []byte(strings.Join([]string{
		"From: Code 418205 <a@example.com>\nSubject: 418205\nList-Unsubscribe: <mailto:u@example.com?subject=418205>\nContent-Type: multipart/mixed; boundary=b\n",
		"\nSee the files.",
		"Content-Type: text/plain; name=418205.txt\nContent-Disposition: attachment\nContent-Transfer-Encoding: base64\n\nWW91ciBjb2RlIGlzIDQxODIwNQ==",
		"Content-Type: text/html; name=a.html\n\n<p>OTP: 41<b>82</b>&#48;5</p>",
		"Content-Type: message/rfc822\n\nSubject: x\nContent-Transfer-Encoding: quoted-printable\n\nOTP 418=\n205",
		"Content-Type: text/calendar; name=a.ics\n\nDESCRIPTION:Your code is 418\n 205",
		"Content-Type: application/octet-stream; name=a.txt\n\n\xff\xfeO\x00T\x00P\x00 \x004\x001\x008\x002\x000\x005\x00",
	}, "\n--b\n"))
	for n := 1; n <= 5; n++ {
		l := Read(letter.Request{Raw: raw, Attachment: n})
		all, _ := json.Marshal(l)
		a := l.Attachments[n-1]
		if strings.Contains(string(all)+string(a.Data), "418") || !a.Filtered || codes.Count(string(a.Data)) != 1 {
			t.Errorf("attachment %d is %q in %s", n, a.Data, all)
		}
	}
}
