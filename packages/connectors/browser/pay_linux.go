package browser

import (
	"context"
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"
	"time"

	"bailey/packages/api"
	"bailey/packages/clip"
	"bailey/packages/connectors/browser/driver"
)

// A checkout is a page that is ready for its order.
type checkout struct {
	page   driver.Page
	button string
	fields []cardField // none if the shop holds a card
}

type cardField struct {
	driver.Facts
	purpose string
	ref     int
}

// pay places an order, if the money gate lets it. The browser's patience does not run at the card.
func (b *broker) pay(ctx context.Context, call api.FromJob[api.BrowserStep]) (string, error) {
	var c checkout
	var browser *session
	if err := b.with(call.Job.ID, func(s *session) (err error) {
		if browser = s; s.mandate == nil {
			return errors.New("only an errand with a mandate can pay")
		}
		c, err = s.mandate.checkout(ctx, call.In)
		return err
	}); err != nil {
		return "", err
	}
	paid, err := api.Pay.Do(ctx, b.book.Services, api.Order{
		Job: call.Job, Labels: call.Labels, Origin: c.page.Origin, Total: call.In.Text, Currency: call.In.Currency,
		SavedCard: len(c.fields) == 0, Details: c.details(),
	})
	if err != nil {
		return "", err
	}
	if err := browser.run(func(s *session) error { return s.mandate.enterCard(ctx, c, paid) }); err != nil {
		if _, err := api.PayCancel.Do(context.WithoutCancel(ctx), b.book.Services, paid.ID); err != nil {
			log.Print("cancel a payment: ", err) // its time will run out
		}
		return "", fmt.Errorf("the order was not placed: %w", err)
	}
	page, err := b.step(ctx, call.Job.ID, 0, func(s *session) error { return s.Click(ctx, call.In.Ref) })
	if err != nil {
		return "", fmt.Errorf("the order may have been placed, so do not pay again: %w", err)
	}
	return page, nil
}

// checkout finds the card's fields itself: an errand could name one that publishes what it is given.
func (m *mandate) checkout(ctx context.Context, in api.BrowserStep) (c checkout, err error) {
	if c.page, err = m.Look(ctx); err != nil {
		return c, err
	} else if c.page.Origin != m.login.Site {
		return c, fmt.Errorf("the mandate is for orders at %s only", m.login.Site)
	}
	if !states(c.page, in.Text) {
		return c, errors.New("the page does not state that total: give it exactly as the page writes it")
	}
	button, err := m.Examine(ctx, in.Ref)
	if err != nil {
		return c, err
	}
	c.button = fmt.Sprintf("the %s %q, number %d", button.Role, button.Name, in.Ref)
	found, err := m.CardFields(ctx)
	if err != nil || len(found["cc-number"]) == 0 {
		return c, err
	}
	for _, purpose := range []string{"cc-number", "cc-csc", "cc-name", "cc-exp", "cc-exp-month", "cc-exp-year"} {
		for _, ref := range found[purpose] {
			f, err := m.Examine(ctx, ref)
			if err != nil {
				return c, err
			} else if len(found[purpose]) > 1 || !strings.HasPrefix(f.Origin, "https://") {
				return c, errors.New("the page asks for a card in several places, or without https, so none is given")
			}
			c.fields = append(c.fields, cardField{f, purpose, ref})
		}
	}
	return c, nil
}

func (c checkout) details() string {
	text := c.page.URL + "\nThe order is placed with " + c.button + ".\n"
	for _, f := range c.fields {
		if f.purpose == "cc-number" {
			text += "The card's number goes to " + clip.Line(f.Origin, 300) + ".\n"
		}
	}
	return text + "\n" + clip.Middle(c.page.Text, 20<<10)
}

// shopsWords is a page without its references and what its fields hold, which an errand could have typed.
func shopsWords(page driver.Page) string {
	return regexp.MustCompile(`\[\d+ | = "(\\.|[^"\\])*"`).ReplaceAllString(page.Text, " ")
}

// states reports whether the page has a total as a whole figure, however that is spaced.
func states(page driver.Page, total string) bool {
	if len(total) > 64 {
		return false
	}
	var letters []string
	for _, r := range strings.Join(strings.Fields(total), "") {
		letters = append(letters, regexp.QuoteMeta(string(r)))
	}
	return letters != nil && regexp.MustCompile(`(^|[^\d.,])`+strings.Join(letters, `\s?`)+`($|[^\d.,]|[.,]\D)`).MatchString(shopsWords(page))
}

func figures(page driver.Page) []string {
	return regexp.MustCompile(`\d[\d.,]*`).FindAllString(shopsWords(page), -1)
}

// enterCard returns nil if all that is left is to click, on the order that was approved.
func (m *mandate) enterCard(ctx context.Context, c checkout, paid api.Paid) error {
	m.stage = signedIn
	changed := errors.New("the page has changed since the owner saw it: read it again")
	if now, err := m.Look(ctx); err != nil {
		return err
	} else if now != c.page || now.Origin != paid.Origin || time.Now().After(paid.Expires) {
		return changed
	}
	for _, f := range c.fields {
		if err := m.enter(ctx, f, paid.Card); err != nil {
			return err
		}
	}
	now, err := m.Look(ctx)
	if err == nil && (now.URL != c.page.URL || !slices.Equal(figures(now), figures(c.page))) {
		return changed
	}
	return err
}

func (m *mandate) enter(ctx context.Context, f cardField, card *api.PaymentCard) error {
	month, year := fmt.Sprintf("%02d", card.ExpMonth), fmt.Sprintf("%04d", card.ExpYear)
	text := map[string]string{
		"cc-number": card.Number, "cc-csc": card.CVC, "cc-name": card.Name, "cc-exp": month + "/" + year[2:], "cc-exp-month": month, "cc-exp-year": year,
	}[f.purpose]
	switch {
	case f.purpose == "cc-number", f.purpose == "cc-csc":
		return m.Fill(ctx, f.ref, f.Origin, text, false)
	case f.Role == "combobox":
		return m.Select(ctx, f.ref, text)
	}
	return m.Type(ctx, f.ref, text, false)
}
