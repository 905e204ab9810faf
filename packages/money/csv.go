package money

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Columns names the cells of Line.Cells.
func Columns() []string {
	return []string{"time", "kind", "payment", "payee", "amount", "currency", "spent", "tokens", "goal", "ref", "approved_by"}
}

// Cells returns the line as a row for a spreadsheet, where no cell can be a
// formula. The column "spent" sums to what has left the owner's accounts.
func (l Line) Cells() []string {
	amount, spent, tokens := l.Number(), "", ""
	switch l.Kind {
	case Charge:
		spent = amount
	case Refund:
		spent = "-" + amount
	case Model:
		amount, tokens = "", strconv.Itoa(l.Tokens)
	}
	return []string{
		l.Time.UTC().Format(time.RFC3339), inert(string(l.Kind)), inert(l.Payment), inert(l.Payee), amount, inert(string(l.Currency)),
		spent, tokens, inert(l.Goal), inert(l.Ref), inert(l.ApprovedBy),
	}
}

// inert keeps text from starting a formula, also where a spreadsheet splits cells at semicolons or tabs.
func inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == ';' {
			return ' '
		}
		return r
	}, text)
	if first, _ := utf8.DecodeRuneInString(text); text != "" && !unicode.IsLetter(first) && !unicode.IsDigit(first) {
		return "'" + text
	}
	return text
}
