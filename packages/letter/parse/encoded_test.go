package parse

import (
	"encoding/base64"
	"strings"
	"testing"

	"bailey/packages/codes"
	"bailey/packages/letter"
)

func TestNoCodePassesStillEncoded(t *testing.T) {
	body := base64.StdEncoding.EncodeToString([]byte("Your verification code is 418205."))
	encoded := func(encoding string) string {
		return "Subject: Hello\nContent-Transfer-Encoding: " + encoding + "\n\n" + body
	}
	for name, raw := range map[string]string{
		"a comment":      encoded("base64 (as usual)"),
		"quotes":         encoded(`"BASE64";`),
		"message/global": "Content-Type: message/global\n\n" + encoded("base64"),
		"a digest":       "Content-Type: multipart/digest; boundary=b\n\n--b\n\n" + encoded("base64") + "\n--b--\n",
		"a forward":      "Content-Type: message/rfc822\n\nSubject: Your verification code\n\n" + strings.Repeat("The weather was fine today. ", 20) + "Today: 4182 as wished",
	} {
		l := Read(letter.Request{Raw: []byte(raw), Attachment: 1})
		seen := l.Text
		for _, a := range l.Attachments {
			seen += string(a.Data)
		}
		if !strings.Contains(seen, codes.HiddenCode) || strings.Contains(seen, body) || strings.Contains(seen, "4182") {
			t.Errorf("with %s the agent sees %q", name, seen)
		}
	}
}
