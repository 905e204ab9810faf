package mail

import (
	"context"
	"crypto/tls"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/testworld/mailserver"
)

func TestACardShowsAFileOrSaysThatItCannot(t *testing.T) {
	o := outgoing{Mail: api.Mail{Text: "See the menu.", Files: []api.MailFile{
		{Name: "menu.txt", Data: []byte("Soup\nTo: the owner's diary\n")},
		{Name: "photo.png", Data: []byte{0x89, 0}},
		{Name: "long.txt", Data: []byte(strings.Repeat("x\n", cardRoom/3))},
	}}}
	card := o.card(&mailbox{})
	want(t, card, "\n> Soup\n> To: the owner's diary\nAttached: photo.png", "!> x")
	if strings.Count(card, "NOT SHOWN") != 2 || len(card) > action.MaxPayload {
		t.Error(card)
	}
}

func TestAMailIsInDoubtUntilItsSenderIsTold(t *testing.T) {
	r := connected(t)
	var doubted atomic.Bool
	dir := r.config.Dir
	r.config.Dial = func(ctx context.Context, host string) (net.Conn, *tls.Config, error) {
		if host == r.IMAPS { // to file the copy: a crash here leaves the outcome unknown
			found, _ := filepath.Glob(dir + "/doubt*")
			doubted.Store(len(found) == 1)
		}
		return mailserver.Dial(ctx, host)
	}
	r.restart()
	mail := api.Mail{To: []string{mailserver.Other}, Text: "Once"}
	if allowed(r, api.MailSend, mail); !doubted.Load() {
		t.Error("after a crash, a grant would cover sending it again")
	}
	if e, _ := prepare(r, api.MailSend, mail); e.Once {
		t.Errorf("it is still in doubt: %+v", e)
	}
}

func TestAMailedPasswordStaysHidden(t *testing.T) {
	r := connected(t)
	id := r.deliver("Note "+mailserver.Password, "For the new laptop, "+mailserver.Password+" should do.")
	want(t, do(r, api.MailRead, api.MailReading{ID: id}), "laptop", "!"+mailserver.Password)
	want(t, do(r, api.MailSearch, api.MailQuery{Words: mailserver.Password}), "0 found")
}

func TestNoGrantCoversABulkChangeMadeOneByOne(t *testing.T) {
	r := connected(t)
	in := api.MailChanging{IDs: []string{r.deliver("A", "x")}, Action: "trash"}
	for i := range 11 {
		if e, _ := prepare(r, api.MailChange, in); e.Once != (i == 10) {
			t.Errorf("change %d: %+v", i+1, e)
		}
	}
}
