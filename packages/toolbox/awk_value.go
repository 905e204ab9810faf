package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

type valueKind uint8

const (
	unsetValue valueKind = iota
	numberValue
	stringValue
	inputValue // text from outside, which compares as a number if it looks like one
)

// A value is an awk scalar.
type value struct {
	kind valueKind
	n    float64
	s    string
}

func num(n float64) value      { return value{kind: numberValue, n: n} }
func integer(n int) value      { return num(float64(n)) }
func str(s string) value       { return value{kind: stringValue, s: s} }
func fromInput(s string) value { return value{kind: inputValue, s: s} }
func truth(b bool) value       { return num(choose(b, 1.0, 0.0)) }

// numeric returns v as a number, and whether it counts as one.
func (v value) numeric() (float64, bool) {
	if v.kind <= numberValue {
		return v.n, true
	}
	text := strings.TrimSpace(v.s)
	n, length := leadingNumber(text)
	return n, v.kind == inputValue && length > 0 && length == len(text)
}

func (v value) number() float64 {
	n, _ := v.numeric()
	return n
}

// int is clamped, so that sums of two cannot overflow.
func (v value) int() int {
	if n := v.number(); !math.IsNaN(n) {
		return int(max(-1<<61, min(n, 1<<61)))
	}
	return 0
}

func (v value) bool() bool {
	n, ok := v.numeric()
	return choose(ok, n != 0, v.s != "")
}

// text converts v by CONVFMT.
func (a *awk) text(v value) string { return a.convert(v, a.convfmt) }

func (a *awk) convert(v value, format *variable) string {
	switch {
	case v.kind != numberValue:
		return v.s
	case math.IsInf(v.n, 0) || math.IsNaN(v.n):
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(v.n, 'g', -1, 64), "+"))
	case v.n == math.Trunc(v.n) && math.Abs(v.n) < 1e18:
		return strconv.FormatInt(int64(v.n), 10)
	}
	return a.format(format.s, nil, func(verb byte) any { return choose[any](verb == 'd', int64(v.n), v.n) })
}

func (a *awk) compare(x, y value) int {
	if m, ok := x.numeric(); ok {
		if n, ok := y.numeric(); ok {
			return cmp.Compare(m, n)
		}
	}
	return strings.Compare(a.text(x), a.text(y))
}

// A variable holds a scalar or an array.
type variable struct {
	value
	elements array
	caller   *variable // the unused variable that was passed for this parameter
}

func (v *variable) array() array {
	switch {
	case v.elements != nil:
	case v.caller != nil:
		v.elements = v.caller.array()
	default:
		v.elements = array{}
	}
	return v.elements
}

type array map[string]*element

type element struct {
	value
	order int
}

// element finds or adds one.
func (a *awk) element(arr array, key string) *element {
	e := arr[key]
	if e == nil {
		a.elementsMade++
		e = &element{order: a.elementsMade}
		arr[strings.Clone(key)] = e // a field would keep its whole line in memory
	}
	return e
}

// keys lists them in the order in which they were added.
func (arr array) keys() []string {
	return slices.SortedFunc(maps.Keys(arr), func(x, y string) int { return arr[x].order - arr[y].order })
}

// fill makes the values the whole array, numbered from 1.
func (a *awk) fill(arr array, values []value) value {
	clear(arr)
	for i, v := range values {
		a.element(arr, strconv.Itoa(i+1)).value = v
	}
	return integer(len(values))
}
