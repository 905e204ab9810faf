package main

import (
	"strings"
	"testing"

	"bailey/packages/api"
)

func TestMailServersComeFromPresetsAndFlags(t *testing.T) {
	own := mailProvider{imap: "imap://box.example:1993", smtp: "box.example:587"}
	for _, c := range []struct {
		address    string
		flags      mailFlags
		imap, smtp api.MailServer
		problem    string
	}{
		{address: "Ann@Gmail.com", imap: api.MailServer{Host: "imap.gmail.com:993"}, smtp: api.MailServer{Host: "smtp.gmail.com:465"}},
		{address: "a@example.com", flags: mailFlags{provider: "icloud"}, imap: api.MailServer{Host: "imap.mail.me.com:993"}, smtp: api.MailServer{Host: "smtp.mail.me.com:587", StartTLS: true}},
		{address: "a@163.com", flags: mailFlags{readOnly: true}, imap: api.MailServer{Host: "imap.163.com:993"}},
		{address: "a@example.com", flags: mailFlags{mailProvider: own}, imap: api.MailServer{Host: "box.example:1993", StartTLS: true}, smtp: api.MailServer{Host: "box.example:587", StartTLS: true}},
		{address: "a@example.com", problem: "--imap"},
		{address: "a@outlook.com", problem: "--client-id"},
		{address: "a@qq.com", flags: mailFlags{clientID: "app"}, problem: "--auth-url"},
		{address: "ann", problem: "not an address"},
	} {
		in, err := c.flags.account(c.address)
		if (err != nil) != (c.problem != "") || err != nil && !strings.Contains(err.Error(), c.problem) || in.Setting.IMAP != c.imap || in.Setting.SMTP != c.smtp {
			t.Errorf("%s: %+v, %v", c.address, in.Setting, err)
		}
	}
}
