package mail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/emersion/go-imap/v2"

	"bailey/packages/api"
	"bailey/packages/clip"
)

const maxBulk = 250 // what a card can list

// A change moves messages of one folder, or marks them.
type change struct {
	In   ref // their folder
	UIDs []imap.UID
	To   string // a folder; if empty, they are marked
	Read bool
}

func parseChange(in api.MailChanging) (ch change, _ error) {
	if len(in.IDs) == 0 || len(in.IDs) > maxBulk {
		return ch, fmt.Errorf("give from 1 to %d ids", maxBulk)
	}
	for i, id := range in.IDs {
		r, err := parseRef(id)
		if err != nil {
			return ch, err
		}
		ch.UIDs = append(ch.UIDs, r.UID)
		if r.UID = 0; i > 0 && r != ch.In {
			return ch, errors.New("change the messages of one folder at a time")
		}
		ch.In = r
	}
	slices.Sort(ch.UIDs)
	ch.UIDs = slices.Compact(ch.UIDs)
	switch in.Action {
	case "read", "unread":
		ch.Read = in.Action == "read"
	case "trash":
		ch.To = "trash"
	case "move":
		if ch.To = in.Folder; ch.To == "" || len(ch.To) > 200 || strings.ContainsFunc(ch.To, unicode.IsControl) {
			return ch, errors.New("name the folder to move to")
		}
	default:
		return ch, errors.New("the action must be move, trash, read or unread")
	}
	return ch, nil
}

func (s *service) prepareChange(ctx context.Context, in api.MailChanging) (e api.Effect, _ change, _ error) {
	ch, err := parseChange(in)
	if err != nil {
		return e, ch, err
	}
	var lines []string
	verb, goal := "Mark", "as "+in.Action
	err = s.within(ctx, ch.In, true, func(c *session) (err error) {
		if e.Account, e.Once = c.account.Name, c.account.InBulk(); ch.To != "" {
			exists := false
			if ch.To, exists, err = c.folder(ch.To); err != nil {
				return err
			} else if ch.To == ch.In.Folder {
				return fmt.Errorf("they are in %s already, and Bailey never deletes mail for good", ch.To)
			}
			if verb, goal = "Move", "to "+ch.To; !exists {
				goal = "to the new folder " + ch.To
			}
		}
		return c.each(ctx, ch.UIDs, func(m *message) bool {
			lines = append(lines, clip.Line(m.sender(), 100)+": "+clip.Line(m.Subject, 120))
			return true
		})
	})
	if err == nil && len(lines) != len(ch.UIDs) {
		err = errors.New("not all of these messages are still there: search again")
	}
	count := "1 message"
	if len(ch.UIDs) > 1 {
		count, e.Once = fmt.Sprint(len(ch.UIDs), " messages"), true
	}
	e.To, e.Summary = strings.ToLower(verb)+" "+goal, fmt.Sprintf("%s %s in %s %s", verb, count, ch.In.Folder, goal)
	e.Text = e.Summary + ":\n" + strings.Join(lines, "\n")
	return e, ch, err
}

func (s *service) change(ctx context.Context, ch change) (string, error) {
	uids := imap.UIDSetNum(ch.UIDs...)
	return "Done.", s.within(ctx, ch.In, false, func(c *session) error {
		if ch.To == "" {
			op := map[bool]imap.StoreFlagsOp{true: imap.StoreFlagsAdd, false: imap.StoreFlagsDel}[ch.Read]
			return outcome(c.mark(uids, op, imap.FlagSeen))
		}
		folder, err := c.ensure(ch.To)
		if err != nil {
			return err
		}
		return outcome(c.move(uids, folder))
	})
}

func (c *session) mark(uids imap.UIDSet, op imap.StoreFlagsOp, flag imap.Flag) error {
	return c.Store(uids, &imap.StoreFlags{Op: op, Silent: true, Flags: []imap.Flag{flag}}, nil).Close()
}

// move does not leave a server without MOVE to the library, which would delete before it
// knows that the copy worked, and expunge whatever else is marked as deleted.
func (c *session) move(uids imap.UIDSet, folder string) error {
	if c.Caps().Has(imap.CapMove) {
		_, err := c.Move(uids, folder).Wait()
		return err
	}
	if _, err := c.Copy(uids, folder).Wait(); err != nil {
		return err
	}
	if err := c.mark(uids, imap.StoreFlagsAdd, imap.FlagDeleted); err != nil || !c.Caps().Has(imap.CapUIDPlus) {
		return err
	}
	return c.UIDExpunge(uids).Close()
}
