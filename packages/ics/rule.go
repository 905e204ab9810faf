package ics

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A rule is an RRULE.
type rule struct {
	unit            wall // the length of a period; for months and years the longest
	interval, count int
	until           *Time
	weekStart       time.Weekday
	by              map[string][]int // BYMONTH and its like, sorted
	weekdays        []weekday
}

// A weekday is every such day, or the nth of a month or year.
type weekday struct {
	day time.Weekday
	nth int
}

const (
	week  = 7 * day
	month = 31 * day
	year  = 366 * day
)

var (
	units    = map[string]wall{"SECONDLY": 1, "MINUTELY": 60, "HOURLY": hour, "DAILY": day, "WEEKLY": week, "MONTHLY": month, "YEARLY": year}
	dayNames = []string{"SU", "MO", "TU", "WE", "TH", "FR", "SA"}
	ranges   = map[string][2]int{
		"BYSECOND": {0, 60}, "BYMINUTE": {0, 59}, "BYHOUR": {0, 23}, "BYMONTH": {1, 12},
		"BYMONTHDAY": {-31, 31}, "BYYEARDAY": {-366, 366}, "BYWEEKNO": {-53, 53}, "BYSETPOS": {-366, 366},
	}
)

// parseRule reads the rule of a series that begins at start.
func parseRule(text string, start wall) (*rule, error) {
	r := &rule{interval: 1, count: -1, weekStart: time.Monday, by: map[string][]int{}}
	for part := range strings.SplitSeq(strings.ToUpper(strings.ReplaceAll(text, " ", "")), ";") {
		if key, value, _ := strings.Cut(part, "="); value != "" && !r.set(key, value) {
			return nil, fmt.Errorf("its rule has %.40q, which is not understood", part)
		}
	}
	if r.unit == 0 {
		return nil, errors.New("its rule has no FREQ")
	}
	r.complete(start.clock())
	return r, nil
}

func (r *rule) set(key, value string) bool {
	n, err := strconv.Atoi(value)
	switch key {
	case "FREQ":
		r.unit = units[value]
		return r.unit != 0
	case "INTERVAL":
		r.interval = n
		return err == nil && n > 0 && n <= 1<<20
	case "COUNT":
		r.count = n // some programs write -1 for no end
		return err == nil
	case "UNTIL":
		until, err := parseValue(value)
		r.until = &until
		return err == nil
	case "WKST":
		r.weekStart = time.Weekday(slices.Index(dayNames, value))
		return r.weekStart >= 0
	case "RSCALE":
		return value == "GREGORIAN"
	case "SKIP":
		return value == "OMIT"
	}
	for item := range strings.SplitSeq(value, ",") {
		if !r.add(key, item) {
			return strings.HasPrefix(key, "X-")
		}
	}
	return true
}

// add takes one item of a list. It keeps no item twice, which bounds the lists.
func (r *rule) add(key, item string) bool {
	if key == "BYDAY" && len(item) >= 2 {
		nth, err := strconv.Atoi(item[:len(item)-2])
		d := weekday{time.Weekday(slices.Index(dayNames, item[len(item)-2:])), nth}
		if !slices.Contains(r.weekdays, d) {
			r.weekdays = append(r.weekdays, d)
		}
		return d.day >= 0 && (err == nil || len(item) == 2) && -53 <= nth && nth <= 53
	}
	n, err := strconv.Atoi(item)
	if i, found := slices.BinarySearch(r.by[key], n); !found {
		r.by[key] = slices.Insert(r.by[key], i, n)
	}
	bounds, known := ranges[key]
	return known && err == nil && bounds[0] <= n && n <= bounds[1]
}

// complete takes from the start what the rule leaves open.
func (r *rule) complete(start time.Time) {
	fill := func(needed bool, key string, n int) {
		if needed && r.by[key] == nil {
			r.by[key] = []int{n}
		}
	}
	if len(r.weekdays)+len(r.by["BYWEEKNO"])+len(r.by["BYYEARDAY"])+len(r.by["BYMONTHDAY"]) == 0 {
		fill(r.unit == year, "BYMONTH", int(start.Month()))
		fill(r.unit >= month, "BYMONTHDAY", start.Day())
		if r.unit == week {
			r.weekdays = []weekday{{day: start.Weekday()}}
		}
	}
	fill(r.unit > hour, "BYHOUR", start.Hour())
	fill(r.unit > 60, "BYMINUTE", start.Minute())
	fill(r.unit > 1, "BYSECOND", start.Second())
}
