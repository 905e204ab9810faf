package index

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A period is a day, a month or a year. A part that was not given is zero.
type period struct{ year, month, day int }

const months = "jan feb mar apr may jun jul aug sep oct nov dec"

var datePatterns = sync.OnceValue(func() []*regexp.Regexp {
	const (
		year  = `(?P<y>(?:19|20)\d\d)`
		day   = `(?P<d>[0-3]?\d)(?:st|nd|rd|th|\.)?`
		month = `(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b`
	)
	var patterns []*regexp.Regexp
	for _, p := range []string{
		`\b` + year + `[-/年](?P<m>[01]?\d)(?:[-/月]` + day + `)?`,
		`\b` + day + ` (?:of )?` + month + `(?:,? ?` + year + `)?`,
		`\b` + month + ` ` + day + `\b(?:,? ?` + year + `)?`,
		`\b` + month + `,? (?:of )?` + year,
		`\b(?:in|of|during|since|last|early|late|mid)[ -]` + month,
		`\b` + year + `\b`,
	} {
		patterns = append(patterns, regexp.MustCompile(p))
	}
	return patterns
})

// periodOf returns the most exact date in folded text.
func periodOf(folded string) (p period) {
	for _, pattern := range datePatterns() {
		match := pattern.FindStringSubmatch(folded)
		if match == nil {
			continue
		}
		number := func(name string) int {
			i := pattern.SubexpIndex(name)
			if i < 0 || match[i] == "" {
				return 0
			}
			if n, err := strconv.Atoi(match[i]); err == nil {
				return n
			}
			return strings.Index(months, match[i][:3])/4 + 1
		}
		return period{number("y"), number("m"), number("d")}
	}
	return p
}

// nearness is 1 for a day in the period, and fades around it: slowly after
// it, since people tell of things once they have happened.
func (p period) nearness(day int32) float32 {
	if p == (period{}) {
		return 0
	}
	if p.year == 0 {
		p.year = time.Unix(int64(day)*24*60*60, 0).UTC().Year()
	}
	start := time.Date(p.year, time.Month(max(p.month, 1)), max(p.day, 1), 0, 0, 0, 0, time.UTC)
	end, sharpness := start, float32(1)
	switch {
	case p.month == 0:
		end, sharpness = start.AddDate(1, 0, -1), nearYear
	case p.day == 0:
		end, sharpness = start.AddDate(0, 1, -1), nearMonth
	}
	switch first, last := dayOf(start), dayOf(end); {
	case day < first:
		return sharpness / (1 + float32(first-day)/daysBefore)
	case day > last:
		return sharpness / (1 + float32(day-last)/daysAfter)
	}
	return sharpness
}
