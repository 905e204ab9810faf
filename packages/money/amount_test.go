package money

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for currency, cases := range map[string]map[string]int64{
		"usd": {
			"12": 1200, "12.5": 1250, "19.99": 1999, "0.29": 29, ".5": 50, "0": 0, " $1,234.56 ": 123456, "US$ 5": 500, "5 usd": 500, "$5 USD": 500,
			"1,000": 100000, "1,234,567": 123456700, "12,50": 1250, "12.5000": 1250, "999999999999.99": 99999999999999,
		},
		"EUR": {"1.234,56 €": 123456, "1\u202f234,5": 123450, "€0,99": 99, "1.234.567": 123456700, "1 000": 100000},
		"CHF": {"CHF 1'200.50": 120050},
		"INR": {"₹1,23,456.78": 12345678},
		"JPY": {"¥1,234": 1234, "500円": 500, "500.00": 500},
		"KWD": {"1.234": 1234, "0,005": 5, "1,234.500": 1234500},
		"CLF": {"1.2345": 12345},
		"SEK": {"99 kr": 9900},
		"KRW": {"KRW 5000": 5000},
		"PKR": {"50 PKR": 5000},
	} {
		for text, want := range cases {
			if got, err := Parse(text, currency); err != nil || got.Minor != want {
				t.Errorf("%q %s is %d (%v), want %d", text, currency, got.Minor, err, want)
			}
		}
	}
}

func TestParseRefusesWithTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{"1.234", "USD", "ambiguous"}, {"1,234", "EUR", "ambiguous"}, {"1.234", "EUR", "ambiguous"}, {"1,234", "KWD", "ambiguous"}, {"1.000", "JPY", "ambiguous"},
		{"0.001", "USD", "finer"}, {"10.5", "JPY", "finer"}, {"1.2345", "KWD", "finer"},
		{"-5", "USD", "below zero"}, {"$-5", "USD", "below zero"}, {"1000000000000", "USD", "too large"},
		{"€5", "USD", "another currency"}, {"CA$5", "USD", "another currency"}, {"5 EUR", "USD", "is in EUR"}, {"5 PKR", "SEK", "is in PKR"},
		{"1,2,3", "USD", "grouped"}, {"12 50", "EUR", "grouped"}, {"1.234.56", "USD", "grouped"}, {"1,234 567.00", "USD", "grouped"},
		{"", "USD", "not a number"}, {"1e3", "USD", "not a number"}, {"NaN", "USD", "not a number"}, {".", "USD", "not a number"}, {"5.", "USD", "not a number"},
		{"5", "XAU", "no minor unit"}, {"5", "dollars", "ISO 4217"}, {"5", "", "ISO 4217"},
	} {
		if got, err := Parse(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q %s is %v (%v), want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestEveryCurrencyReadsWhatItWrites(t *testing.T) {
	for _, code := range strings.Fields(noDigits + " " + twoDigits + " " + threeDigits + " " + fourDigits) {
		for _, minor := range []int64{0, 1, 999, 1000, 123456, 99999999999999} {
			want := Amount{minor, Currency(code)}
			if got, err := Parse(want.String(), code); got != want {
				t.Errorf("%s is read as %v (%v)", want, got, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("$1,234.56", "USD")
	f.Add("1 234,5", "kwd")
	f.Fuzz(func(t *testing.T, text, currency string) {
		a, err := Parse(text, currency)
		if again, _ := Parse(a.String(), currency); err == nil && (again != a || a.Minor < 0) {
			t.Errorf("%q is %v, and then %v", text, a, again)
		}
	})
}
