package main

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// An option is one that was given, under the first of its names.
type option struct{ name, value string }

// parse moves the options from c.args to c.options, as GNU getopt does.
//
// spec has a word for each option: its names, joined by "|", then ":" if it
// takes a value or "?" if one may be attached. The name "#" stands for an option
// that is a number, as in `head -5`. A leading "+" stops at the first operand.
func (c *call) parse(spec string) {
	spec, stop := strings.CutPrefix(spec, "+")
	rest := c.args
	c.args = nil
	for len(rest) > 0 {
		arg := rest[0]
		rest = rest[1:]
		switch {
		case arg == "--":
			c.args, rest = append(c.args, rest...), nil
		case len(arg) < 2 || arg[0] != '-':
			if c.args = append(c.args, arg); stop {
				c.args, rest = append(c.args, rest...), nil
			}
		case arg == "--help":
			c.print(usage(c.name, spec), "\n")
			panic(exit(0))
		case arg[1] == '-':
			name, value, attached := strings.Cut(arg[2:], "=")
			c.take(spec, name, value, attached, &rest)
		case isDigit(arg[1]) && strings.Contains(spec, "#"):
			letters := strings.TrimLeft(arg[1:], "0123456789")
			if c.take(spec, "#", strings.TrimSuffix(arg[1:], letters), true, &rest); letters != "" {
				rest = append([]string{"-" + letters}, rest...)
			}
		default:
			for i := 1; i < len(arg) && !c.take(spec, arg[i:i+1], arg[i+1:], i+1 < len(arg), &rest); {
				i++
			}
		}
	}
}

// take records one option, and reports whether it used the attached text.
func (c *call) take(spec, name, value string, attached bool, rest *[]string) bool {
	for word := range strings.FieldsSeq(spec) {
		names := strings.Split(strings.TrimRight(word, ":?"), "|")
		if !slices.Contains(names, name) {
			continue
		}
		kind := word[len(word)-1]
		switch {
		case kind != ':' && kind != '?':
			value = ""
		case kind == ':' && !attached && len(*rest) == 0:
			c.fatal("option %s needs a value", dashed(name))
		case kind == ':' && !attached:
			value, *rest = (*rest)[0], (*rest)[1:]
		}
		c.options = append(c.options, option{names[0], value})
		return kind == ':' || kind == '?'
	}
	c.fatal("unknown option %s\n%s", dashed(name), usage(c.name, spec))
	return false
}

func dashed(name string) string { return "--"[:min(len(name), 2)] + name }

func usage(name, spec string) string {
	text := "usage: " + name
	for word := range strings.FieldsSeq(strings.ReplaceAll(spec, "|#", "")) {
		names := strings.Split(strings.TrimRight(word, ":?"), "|")
		for i := range names {
			names[i] = dashed(names[i])
		}
		text += " [" + strings.Join(names, "|") + map[byte]string{':': " VALUE", '?': "[=VALUE]"}[word[len(word)-1]] + "]"
	}
	return text + " [ARG]..."
}

// last returns whichever of the named options was given last, or "".
func (c *call) last(names ...string) string {
	for _, o := range slices.Backward(c.options) {
		if slices.Contains(names, o.name) {
			return o.name
		}
	}
	return ""
}

// has reports whether any of the named options was given.
func (c *call) has(names ...string) bool { return c.last(names...) != "" }

func (c *call) values(name string) (values []string) {
	for _, o := range c.options {
		if o.name == name {
			values = append(values, o.value)
		}
	}
	return values
}

func (c *call) value(name, otherwise string) string {
	if values := c.values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return otherwise
}

func (c *call) count(name string, otherwise int) int {
	if !c.has(name) {
		return otherwise
	}
	return c.size(c.value(name, ""))
}

// size reads a count that may end in a unit: K, KiB and so on, or KB for 1000.
func (c *call) size(text string) int {
	digits := strings.TrimRight(text, "kKMGTiBbc")
	n, err := strconv.ParseUint(digits, 10, 62)
	scale := 1.0
	switch unit := text[len(digits):]; {
	case unit == "b":
		scale = 512
	case len(unit) == 2 && unit[1] == 'B':
		scale = math.Pow(1000, float64(strings.Index(" KMGT", strings.ToUpper(unit[:1]))))
	case unit != "" && unit != "c":
		scale = math.Pow(1024, float64(strings.Index(" KMGT", strings.ToUpper(unit[:1]))))
	}
	if err != nil || scale < 1 || float64(n)*scale > 1<<62 {
		c.fatal("invalid number: %q", text)
	}
	return int(n) * int(scale)
}

// need checks the number of operands; a negative most is no limit.
func (c *call) need(least, most int) {
	if len(c.args) < least {
		c.fatal("missing operand; try %s --help", c.name)
	}
	if most >= 0 && len(c.args) > most {
		c.fatal("extra operand %q", c.args[most])
	}
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
