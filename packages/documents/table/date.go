package table

import (
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A date is a cell taken apart.
type date struct {
	year, first, second int
	open                bool // first may be the day or the month; otherwise it is the day
	clock               string
}

// splitDate reads 2027-03-01, 1.3.27, 03/01/2027, 1 Mar 2027 and 2027年3月1日, with or without a time.
func splitDate(cell string) (d date, ok bool) {
	if len(cell) < 6 || len(cell) > 48 || cell[0] == '-' {
		return d, false
	}
	if d, ok := plainISO(cell); ok {
		return d, d.valid(0)
	}
	if colon := strings.IndexByte(cell, ':'); colon >= 0 {
		cut := strings.LastIndexAny(cell[:colon], " T")
		if d.clock, ok = clock(cell[cut+1:]); !ok || cut < 0 {
			return d, false
		}
		cell = cell[:cut]
	}
	var numbers [3]int
	var widths [3]int
	n, month := 0, 0
	for part := range strings.FieldsFuncSeq(cell, dividesDate) {
		if isDigit(rune(part[0])) && n < len(numbers) {
			digits := part
			if !isDigit(rune(part[len(part)-1])) {
				digits = strings.TrimRight(part, "stndrh") // 1st
			}
			value, err := strconv.Atoi(digits)
			if err != nil {
				return d, false
			}
			numbers[n], widths[n], n = value, len(digits), n+1
		} else if named := monthOf(part); named > 0 && month == 0 {
			month = named
		} else if !weekdays[strings.ToLower(part)] {
			return d, false
		}
	}
	yearWidth := 4
	switch {
	case month > 0 && n == 2 && widths[0] == 4:
		d.year, d.first, d.second = numbers[0], numbers[1], month
	case month > 0 && n == 2:
		d.year, d.first, d.second, yearWidth = numbers[1], numbers[0], month, widths[1]
	case month > 0 || n != 3 || !isDigit(rune(cell[0])) || strings.Contains(strings.TrimRight(cell, ", "), ","):
		return d, false
	case widths[0] == 4:
		d.year, d.first, d.second = numbers[0], numbers[2], numbers[1]
	default:
		d.year, d.first, d.second, yearWidth = numbers[2], numbers[0], numbers[1], widths[2]
		d.open = !strings.Contains(cell, ".") // no one writes month.day.year
	}
	if yearWidth == 2 {
		d.year += 2000 - 100*(d.year/70)
	}
	return d, (yearWidth == 2 || yearWidth == 4) && (d.valid(0) || d.valid(1))
}

// plainISO is the quick way for 2027-03-01, as which every date of a workbook arrives.
func plainISO(cell string) (d date, ok bool) {
	if len(cell) != len(time.DateOnly) || cell[4] != '-' || cell[7] != '-' {
		return d, false
	}
	year, errYear := strconv.ParseUint(cell[:4], 10, 16)
	month, errMonth := strconv.ParseUint(cell[5:7], 10, 8)
	day, errDay := strconv.ParseUint(cell[8:], 10, 8)
	return date{year: int(year), first: int(day), second: int(month)}, errYear == nil && errMonth == nil && errDay == nil
}

func dividesDate(r rune) bool {
	return !isDigit(r) && strings.ContainsRune("-/., 年月日년월일", r)
}

func monthOf(word string) int {
	if word = strings.ToLower(word); len(word) < 3 || strings.ContainsFunc(word, unicode.IsDigit) {
		return 0
	}
	for i, names := range months {
		if strings.Contains(names, " "+word) {
			return i + 1
		}
	}
	return 0
}

// clock returns a time of day as SQLite reads it. An offset is dropped: a
// statement's day is the one that it shows.
func clock(text string) (string, bool) {
	text = strings.ToUpper(strings.ReplaceAll(text, " ", ""))
	for _, layout := range []string{time.TimeOnly, "15:04", "3:04PM", "3:04:05PM", "15:04:05Z07:00", "15:04:05Z0700", "15:04Z07:00", "15:04:05MST"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Format(" 15:04:05"), true
		}
	}
	return "", false
}

// in reads d day first (order 0) or month first (order 1).
func (d date) in(order int) (day, month int) {
	if d.open && order == 1 {
		return d.second, d.first
	}
	return d.first, d.second
}

func (d date) valid(order int) bool {
	day, month := d.in(order)
	return d.year >= 1800 && d.year < 2200 && month >= 1 && month <= 12 && day >= 1 &&
		(day <= 28 || day <= time.Date(d.year, time.Month(month)+1, 0, 0, 0, 0, 0, time.UTC).Day())
}

func (d date) text(order int) string {
	day, month := d.in(order)
	return dayOf(time.Date(d.year, time.Month(month), day, 0, 0, 0, 0, time.UTC)) + strings.TrimSuffix(d.clock, " 00:00:00")
}

// dayOf is t in the layout time.DateOnly, which takes several times as long to format.
func dayOf(t time.Time) string { return t.Format(time.RFC3339)[:len(time.DateOnly)] }
