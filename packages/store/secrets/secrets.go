// Package secrets recognises card numbers, keys and passwords in text, so that
// memory neither keeps them nor hands them to a model.
package secrets

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"bailey/packages/clip"
	"bailey/packages/store/words"
)

const hidden = "[secret]"

type patterns struct{ key, told, token, number *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	const names = `pass(?:word|phrase|code|wort)|kennwort|wachtwoord|contraseña|mot de passe|senha|пароль|密码|密碼|パスワード|暗証番号|비밀번호|` +
		`\b(?:pin(?: code| number)?|cv[vc]2?|security code|api[ _-]?key|secret[ _-]?key|(?:access|api|auth)[ _-]?token|recovery (?:key|code|phrase)|seed phrase)\b`
	return patterns{
		key: regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)|` +
			`\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|hf_|AGE-SECRET-KEY-|eyJ)[\w.+/=-]{16,}`),
		told:   regexp.MustCompile(`(?i)(?:` + names + `)(?:( (?:for|of|to|at|on) [^:=\n]{1,40}?)? (?:is|was|ist|lautet|es|est|é)\b:?| ?[:=：是为は는]| )\s*(\S+)`),
		token:  regexp.MustCompile(`[A-Za-z0-9+_]{32,}`),
		number: regexp.MustCompile(`\p{Nd}(?:[\p{Zs}\p{Pd}\p{Cf}.]{0,3}\p{Nd}){12,}`),
	}
})

// In reports whether text holds a secret.
func In(text string) bool { return Mask(text) != text }

// Excerpt returns the start of text, on one line of at most limit bytes and without its secrets.
func Excerpt(text string, limit int) string {
	const longestSecret = 256 // so that the cut leaves no half of one
	return clip.Line(Mask(clip.Line(text, limit+longestSecret)), limit)
}

// Mask replaces the secrets in text.
func Mask(text string) string {
	p := compiled()
	text = p.key.ReplaceAllLiteralString(text, hidden)
	text = p.number.ReplaceAllStringFunc(text, maskIf(holdsCard))
	text = p.token.ReplaceAllStringFunc(text, maskIf(random))
	return p.told.ReplaceAllStringFunc(text, func(match string) string {
		value := p.told.FindStringSubmatch(match)[2]
		lead := strings.TrimSuffix(match, value)
		// After a bare "password" or "pin", only what looks like one is one.
		bare := len(strings.Fields(lead)) == 1 && !strings.ContainsAny(lead, ":=：是为は는") || strings.HasSuffix(lead, "key ")
		if value == hidden || whereabouts()[strings.ToLower(strings.TrimRight(value, ".,"))] || bare && !strings.ContainsFunc(value, unicode.IsDigit) {
			return match
		}
		return lead + hidden
	})
}

func maskIf(secret func(string) bool) func(string) string {
	return func(match string) string {
		if secret(match) {
			return hidden
		}
		return match
	}
}

// whereabouts tell "the password is in the drawer" from a password.
var whereabouts = words.Set("in on at the a an not kept stored saved written too wrong expired changed")

func random(token string) bool {
	return strings.ContainsFunc(token, unicode.IsDigit) && strings.ContainsFunc(token, unicode.IsUpper) && strings.ContainsFunc(token, unicode.IsLower)
}

// holdsCard reports whether some neighbouring groups of digits make a card
// number: an expiry date may follow it.
func holdsCard(number string) bool {
	groups := strings.FieldsFunc(number, func(r rune) bool { return !unicode.IsDigit(r) })
	for first := range groups {
		var digits []int
		for _, group := range groups[first:] {
			for _, r := range group {
				digits = append(digits, digit(r))
			}
			if len(digits) > 19 {
				break
			}
			if len(digits) >= 13 && digits[0] >= 2 && digits[0] <= 6 && luhn(digits) {
				return true
			}
		}
	}
	return false
}

// digit works in any script: Unicode keeps digits in runs of ten from zero.
func digit(r rune) int {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return int(r-zero) % 10
}

func luhn(digits []int) bool {
	sum := 0
	for i, d := range digits {
		if (len(digits)-i)%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}
