// Package money is the money gate's arithmetic and memory: exact amounts, the
// owner's budgets, and the ledger that holds payments to them. Sentinel asks
// it about every payment. Start reading at Ledger.Check.
package money

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxDigits keeps an amount exact in JavaScript and in a spreadsheet, and sums far from overflow.
const maxDigits = 14

// An Amount is a whole number of its currency's minor units, never below zero.
type Amount struct {
	Minor    int64    `json:"minor"`
	Currency Currency `json:"currency"`
}

// Number spells a with a decimal point and no groups, like 1234.50.
func (a Amount) Number() string {
	digits := a.Currency.digits()
	text := fmt.Sprintf("%0*d", digits+1, a.Minor)
	if digits == 0 {
		return text
	}
	return text[:len(text)-digits] + "." + text[len(text)-digits:]
}

func (a Amount) String() string { return a.Number() + " " + string(a.Currency) }

// Parse reads an amount as people and shops write it: 12.5, 1.234,50 €,
// $1,234.50, CHF 1'200. It never rounds, and never guesses between two readings.
func Parse(text, currency string) (Amount, error) {
	c, err := ParseCurrency(currency)
	if err != nil {
		return Amount{}, err
	}
	minor, err := c.parse(text)
	if err != nil {
		return Amount{}, fmt.Errorf("the amount %.40q %w", text, err)
	}
	return Amount{minor, c}, nil
}

func (c Currency) parse(text string) (int64, error) {
	number, err := c.bare(text)
	if err != nil {
		return 0, err
	}
	whole, fraction, err := c.split(number)
	if err != nil {
		return 0, err
	}
	if whole, err = ungroup(whole); err != nil {
		return 0, err
	}
	if fraction = strings.TrimRight(fraction, "0"); len(fraction) > c.digits() {
		return 0, fmt.Errorf("is finer than %s, which has %d decimal places: round it yourself", c, c.digits())
	}
	minor := strings.TrimLeft(whole+fraction+strings.Repeat("0", c.digits()-len(fraction)), "0")
	if len(minor) > maxDigits {
		return 0, fmt.Errorf("is too large: it may have %d digits", maxDigits)
	}
	return strconv.ParseInt("0"+minor, 10, 64)
}

// ErrOtherCurrency is an amount that is marked as one of another currency.
var ErrOtherCurrency = errors.New("another currency")

var errNoNumber = errors.New("is not a number: write it like 12.50")

// bare takes off the currency's code and sign. What is left is digits, points, commas and spaces.
func (c Currency) bare(text string) (string, error) {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) || r == '\'' || r == '’' {
			return ' '
		}
		return unicode.ToUpper(r)
	}, text))
	const allowed = "0123456789., "
	if other, err := ParseCurrency(strings.Trim(text, allowed)); err == nil && other != c {
		return "", fmt.Errorf("is in %s, not %s: that is %w", other, c, ErrOtherCurrency)
	}
	text, _ = cutEither(text, string(c))
	for _, s := range symbols {
		if rest, ok := cutEither(text, s.sign); ok && c.in(s.codes) {
			text = rest
			break
		} else if ok {
			return "", fmt.Errorf("has the sign of %w than %s", ErrOtherCurrency, c)
		}
	}
	switch {
	case strings.HasPrefix(text, "-") || strings.HasPrefix(text, "−"):
		return "", errors.New("is below zero")
	case strings.Trim(text, allowed) != "" || !strings.ContainsAny(text, "0123456789"):
		return "", errNoNumber
	}
	return text, nil
}

func cutEither(text, affix string) (string, bool) {
	rest, ok := strings.CutPrefix(text, affix)
	if !ok {
		rest, ok = strings.CutSuffix(text, affix)
	}
	return strings.TrimSpace(rest), ok
}

// split finds the decimal mark: the last point or comma, if there is only one of its kind.
func (c Currency) split(number string) (whole, fraction string, _ error) {
	i := strings.LastIndexAny(number, ".,")
	if i < 0 || strings.Count(number, number[i:i+1]) > 1 {
		return number, "", nil
	}
	whole, mark, fraction := number[:i], number[i], number[i+1:]
	switch {
	case fraction == "" || strings.Contains(fraction, " "):
		return "", "", errNoNumber
	case len(fraction) != 3 || whole == "" || len(whole) > 3 || whole[0] == '0': // it cannot be a group
	case mark == '.' && c.digits() >= 3:
	case mark == ',' && (c.digits() == 0 || c.in(commaGroups)):
		return number, "", nil
	default:
		return "", "", fmt.Errorf("is ambiguous: %q may mark thousands or decimals. Write %s for the first, or use a point and %s's %d decimal places",
			mark, whole+fraction, c, c.digits())
	}
	return whole, fraction, nil
}

// ungroup drops the marks between groups of three digits, or India's of two.
func ungroup(whole string) (string, error) {
	i := strings.IndexAny(whole, "., ")
	if i < 0 {
		return whole, nil
	}
	groups := strings.Split(whole, whole[i:i+1])
	ok := i > 0 && i <= 3 && whole[0] != '0' && len(groups[len(groups)-1]) == 3
	for _, group := range groups[1 : len(groups)-1] {
		ok = ok && len(group) == len(groups[1]) && (len(group) == 3 || len(group) == 2 && i <= 2 && whole[i] == ',')
	}
	if joined := strings.Join(groups, ""); ok && !strings.ContainsAny(joined, "., ") {
		return joined, nil
	}
	return "", errors.New("has its digits grouped in no known way: write it like 1234.50")
}
