package mail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"bailey/packages/api"
)

const (
	pageSize   = 20
	scanTime   = 400 * time.Millisecond
	maxWords   = 20
	searchTime = 2 * time.Minute
)

func (s *service) search(ctx context.Context, q api.MailQuery) (string, error) {
	criteria, err := criteriaOf(q)
	if err != nil {
		return "", err
	}
	var after ref
	if q.After != "" {
		if after, err = parseRef(q.After); err != nil {
			return "", err
		}
		q.Account, q.Folder = after.Account, after.Folder
	}
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	names := []string{q.Account}
	if all, _ := s.book.All(ctx); q.Account == "" && len(all) > 1 { // with finds the same error
		names = nil
		for _, a := range all {
			names = append(names, a.Name)
		}
	}
	var out strings.Builder
	for _, name := range names {
		err := s.with(ctx, name, func(c *session) error { return c.search(ctx, q, criteria, after, &out) })
		switch {
		case ctx.Err() != nil:
			return "", errors.New("the search took too long: narrow it with since, from or subject")
		case err != nil && len(names) == 1:
			return "", err
		case err != nil:
			fmt.Fprintf(&out, "%s could not be searched: %v\n\n", name, err)
		}
	}
	return out.String(), nil
}

func criteriaOf(q api.MailQuery) (c imap.SearchCriteria, err error) {
	if all := q.Words + " " + q.From + " " + q.To + " " + q.Subject; len(strings.Fields(all)) > maxWords || len(all) > 1000 {
		return c, fmt.Errorf("a search takes up to %d words", maxWords)
	}
	c.Text, c.NotFlag = terms(q.Words), []imap.Flag{imap.FlagDeleted}
	for _, field := range [][2]string{{"From", q.From}, {"To", q.To}, {"Subject", q.Subject}} {
		for _, word := range terms(field[1]) {
			c.Header = append(c.Header, imap.SearchCriteriaHeaderField{Key: field[0], Value: word})
		}
	}
	if q.Unread {
		c.NotFlag = append(c.NotFlag, imap.FlagSeen)
	}
	for day, text := range map[*time.Time]string{&c.Since: q.Since, &c.Before: q.Before} {
		if *day, err = time.Parse(time.DateOnly, text); err != nil && text != "" {
			return c, fmt.Errorf("%.40q is not a day: write it like 2027-03-01", text)
		}
	}
	return c, nil
}

func terms(text string) []string {
	return strings.Fields(strings.NewReplacer(`"`, " ", "<", " ", ">", " ").Replace(text))
}

// matches repeats the search on what the filter left. The server has searched the codes too, and
// so nothing that the agent is told may depend on a message that only the server found.
func (m *message) matches(q api.MailQuery) bool {
	holds := func(query string, texts ...string) bool {
		text := strings.ToLower(strings.Join(texts, "\n"))
		return !slices.ContainsFunc(terms(query), func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
	}
	all := slices.Concat(m.From, m.To, m.Cc, []string{m.Subject, m.Text})
	for _, a := range m.Attachments {
		all = append(all, a.Name)
	}
	return holds(q.From, m.From...) && holds(q.To, m.To...) && holds(q.Subject, m.Subject) && holds(q.Words, all...)
}

func (c *session) search(ctx context.Context, q api.MailQuery, criteria imap.SearchCriteria, after ref, out *strings.Builder) error {
	folder, exists, err := c.folder(q.Folder)
	if err != nil {
		return err
	}
	folders, err := c.folderNames()
	if err != nil {
		return err
	} else if !exists {
		return fmt.Errorf("there is no folder %.100q; there are %s", q.Folder, folders)
	}
	data, err := c.open(folder, true)
	if err != nil {
		return err
	}
	below, scan := data.UIDNext, c.service.Scan
	if after.UID != 0 || q.Words == "" {
		scan *= patientScan
	}
	if after.UID != 0 {
		if below = after.UID; after.Validity != data.UIDValidity {
			return errRenumbered
		}
	}
	var entries []string
	reached, err := c.newest(criteria, below, scan, func(uids []imap.UID) (bool, error) {
		err := c.each(ctx, uids, func(m *message) bool {
			if m.matches(q) {
				entries = append(entries, m.entry())
			}
			return len(entries) < pageSize
		})
		return len(entries) < pageSize, err
	})
	if err != nil {
		return err
	}
	rest, err := c.unsearched(reached)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d found in %s of %s, newest first. Its folders: %s\n%s\n%s\n", len(entries), folder, c.account.Name, folders, rest, strings.Join(entries, "\n"))
	if len(entries) == pageSize {
		out.WriteString("There may be more: give the last id as `after`.\n\n")
	}
	return nil
}

// find returns the UIDs that the server finds, highest first.
func (c *session) find(criteria *imap.SearchCriteria) ([]imap.UID, error) {
	data, err := c.UIDSearch(criteria, nil).Wait()
	if err != nil {
		return nil, fmt.Errorf("search: %w", err)
	}
	uids := data.AllUIDs()
	slices.Sort(uids)
	slices.Reverse(uids)
	return uids, nil
}
