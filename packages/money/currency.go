package money

import (
	"fmt"
	"slices"
	"strings"
)

// The ISO 4217 codes, by the digits of their minor unit. Some that were
// withdrawn lately are still here, as shops are slow to drop them.
const (
	noDigits  = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"
	twoDigits = "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF CHE CHF CHW CNY " +
		"COP COU CRC CUC CUP CVE CZK DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IRR " +
		"JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR " +
		"NZD PAB PEN PGK PHP PKR PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY " +
		"TTD TWD TZS UAH USD USN UYU UZS VED VES WST XAD XCD XCG YER ZAR ZMW ZWG ZWL"
	threeDigits = "BHD IQD JOD KWD LYD OMR TND"
	fourDigits  = "CLF UYW"
	noMinorUnit = "XAG XAU XBA XBB XBC XBD XDR XPD XPT XSU XTS XUA XXX"

	// commaGroups are written with a decimal point wherever they are at home, so "1,000" is a thousand.
	commaGroups = "AUD CNY GBP HKD ILS INR MXN MYR NZD PHP SGD THB TWD USD"
)

// symbols says which currencies a sign may stand for. A longer sign comes before its own end.
var symbols = [...]struct{ sign, codes string }{
	{"US$", "USD"}, {"CA$", "CAD"}, {"AU$", "AUD"}, {"NZ$", "NZD"}, {"HK$", "HKD"}, {"MX$", "MXN"}, {"NT$", "TWD"},
	{"A$", "AUD"}, {"C$", "CAD NIO"}, {"R$", "BRL"}, {"S$", "SGD"},
	{"$", "ARS AUD BBD BMD BND BSD BZD CAD CLP COP CUP DOP FJD GYD HKD JMD KYD LRD MXN NAD NZD SBD SGD SRD TTD TWD USD UYU XCD"},
	{"€", "EUR"}, {"£", "EGP FKP GBP GIP SHP"}, {"¥", "CNY JPY"}, {"￥", "CNY JPY"}, {"円", "JPY"}, {"元", "CNY TWD"},
	{"₹", "INR"}, {"₩", "KRW"}, {"₪", "ILS"}, {"₺", "TRY"}, {"₽", "RUB"}, {"₴", "UAH"}, {"₫", "VND"}, {"฿", "THB"}, {"₱", "PHP"}, {"₦", "NGN"},
	{"KR.", "DKK ISK"}, {"KR", "DKK ISK NOK SEK"}, {"ZŁ", "PLN"}, {"KČ", "CZK"}, {"FT", "HUF"}, {"FR.", "CHF"},
}

// A Currency is an ISO 4217 code, in capitals.
type Currency string

// ParseCurrency reads a code in any letter case.
func ParseCurrency(text string) (Currency, error) {
	c := Currency(strings.ToUpper(strings.TrimSpace(text)))
	switch {
	case c.in(noMinorUnit):
		return "", fmt.Errorf("%s has no minor unit, so nothing is paid in it: use a currency such as USD or EUR", c)
	case !c.in(noDigits) && !c.in(twoDigits) && !c.in(threeDigits) && !c.in(fourDigits):
		return "", fmt.Errorf("%.20q is not a currency: use its three-letter ISO 4217 code, such as USD or EUR", text)
	}
	return c, nil
}

func (c Currency) in(codes string) bool { return slices.Contains(strings.Fields(codes), string(c)) }

// digits is how many decimal places c has.
func (c Currency) digits() int {
	switch {
	case c.in(noDigits):
		return 0
	case c.in(threeDigits):
		return 3
	case c.in(fourDigits):
		return 4
	}
	return 2
}
