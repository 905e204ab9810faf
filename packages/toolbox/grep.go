package main

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type grepper struct {
	*call
	re            *regexp.Regexp
	group         int // the part of a match that -o prints
	words         bool
	before, after int
	named         bool
	printed       bool
	found         bool
}

func grep(c *call) {
	c.trouble = 2
	c.parse("E|extended-regexp F|fixed-strings G|basic-regexp P|perl-regexp e|regexp: f|file: i|ignore-case v|invert-match " +
		"w|word-regexp x|line-regexp c|count l|files-with-matches L|files-without-match m|max-count: o|only-matching q|quiet|silent " +
		"s|no-messages H|with-filename h|no-filename n|line-number A|after-context: B|before-context: C|context|#: " +
		"r|R|recursive include: exclude: exclude-dir: a|text I z|null-data Z|null color|colour? line-buffered")
	g := &grepper{call: c, words: c.has("w"), before: c.count("B", c.count("C", 0)), after: c.count("A", c.count("C", 0))}
	g.compile()
	for _, root := range c.operands(choose(c.has("r"), ".", "-")) {
		if !c.has("r") || root == "-" {
			g.file(root, false)
			continue
		}
		c.walk(root, walker{follow: followRoot, before: func(f file) bool {
			if f.Mode().IsRegular() {
				g.file(choose(len(c.args) == 0, strings.TrimPrefix(f.name, "./"), f.name), f.depth > 0)
			}
			return f.depth == 0 || !matchesAny(c.values("exclude-dir"), f.Name())
		}})
	}
	if c.status == 0 && !g.found {
		c.status = 1
	}
}

func (g *grepper) compile() {
	var patterns []string
	for _, name := range g.values("f") {
		for line := range strings.Lines(g.readFile(name)) {
			patterns = append(patterns, strings.TrimSuffix(line, "\n"))
		}
	}
	given := g.values("e")
	if !g.has("e", "f") {
		g.need(1, -1)
		given, g.args = g.args[:1], g.args[1:]
	}
	for _, text := range given {
		patterns = append(patterns, strings.Split(text, "\n")...)
	}
	for i, pattern := range patterns {
		var err error
		switch {
		case g.has("F") || g.name == "fgrep":
			patterns[i] = regexp.QuoteMeta(pattern)
		case g.has("P"):
			patterns[i] = lookaround(pattern)
		default:
			patterns[i], err = translate(pattern, g.has("E") || g.name == "egrep", false)
			g.must(pattern, err)
		}
	}
	source := choose(len(patterns) == 0, `[^\s\S]`, strings.Join(patterns, "|"))
	re, err := regexp.Compile(choose(g.has("i"), "(?i)", "") + choose(g.has("x"), "^(?:"+source+")$", source))
	g.must("pattern", err)
	if g.re, g.group = re, max(0, re.SubexpIndex("shown")); !g.has("P") {
		re.Longest()
	}
}

// lookaround rewrites what Go's expressions lack but -oP is mostly used for: a
// leading look-behind or \K, and a trailing look-ahead.
func lookaround(pattern string) string {
	const group = `((?:\\.|\[[^]]*\]|\([^()]*\)|[^()\\])*)\)`
	m := regexp.MustCompile(`(?s)^(?:\(\?<=` + group + `|(.*)\\K)?(.*?)(?:\(\?=` + group + `)?$`).FindStringSubmatch(pattern)
	if m[3] == pattern {
		return pattern
	}
	return "(?:" + m[1] + m[2] + ")(?P<shown>" + m[3] + ")(?:" + m[4] + ")"
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, name) // a bad pattern matches nothing
		return ok
	})
}

func (g *grepper) file(name string, inFolder bool) {
	if base := path.Base(name); g.has("include") && !matchesAny(g.values("include"), base) || matchesAny(g.values("exclude"), base) {
		return
	}
	in, err := g.open(name)
	if err != nil && g.has("s") {
		g.status = g.trouble
		return
	} else if !g.ok(name, err) {
		return
	}
	defer in.Close()
	g.named = g.last("H", "h") == "H" || !g.has("h") && (inFolder || len(g.args) > 1)
	name = choose(name == "-", "(standard input)", name)
	count := g.search(in, name)
	switch {
	case g.has("l", "L"):
		if (count > 0) == g.has("l") {
			g.print(name, choose(g.has("Z"), "\x00", "\n"))
		}
	case g.has("c"):
		g.print(choose(g.named, name+":", ""), strconv.Itoa(count), "\n")
	}
}

// search prints what the options ask for, and returns the number of lines selected.
func (g *grepper) search(in *input, name string) (count int) {
	limit, invert, silent := g.count("m", choose(g.has("l", "L"), 1, -1)), g.has("v"), g.has("c", "l", "L")
	var held []string
	number, lastShown, owed, binary, text := 0, -1, 0, false, g.has("a", "z")
	for line := range in.lines(g.lineEnd()) {
		number++
		if binary = binary || !text && strings.IndexByte(line, 0) >= 0; binary && g.has("I") {
			return 0
		}
		switch {
		case count != limit && g.matches(line) != invert:
			count, g.found = count+1, true
			if g.has("q") {
				panic(exit(0))
			}
			if silent {
				break
			}
			if binary {
				_, _ = g.stderr.Write([]byte("grep: " + name + ": binary file matches\n")) // nowhere else to say it
				return count
			}
			if g.printed && g.before+g.after > 0 && lastShown != number-len(held)-1 {
				g.print("--\n")
			}
			for i, context := range held {
				g.show(name, number-len(held)+i, "-", context)
			}
			g.selected(name, number, line)
			held, lastShown, owed = nil, number, g.after
		case owed > 0:
			g.show(name, number, "-", line)
			lastShown, owed = number, owed-1
		case g.before > 0:
			held = append(held[max(0, len(held)+1-g.before):], line)
		}
		if count == limit && owed == 0 {
			break
		}
	}
	return count
}

func (g *grepper) matches(line string) bool {
	return g.re.MatchString(line) && (!g.words || len(g.parts(line)) > 0)
}

func (g *grepper) parts(line string) (parts []string) {
	inWord := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for _, m := range g.re.FindAllStringSubmatchIndex(line, -1) {
		from, to := m[2*g.group], m[2*g.group+1]
		if from >= 0 && (!g.words || !inWord(utf8.DecodeLastRuneInString(line[:from])) && !inWord(utf8.DecodeRuneInString(line[to:]))) {
			parts = append(parts, line[from:to])
		}
	}
	return parts
}

func (g *grepper) selected(name string, number int, line string) {
	if !g.has("o") {
		g.show(name, number, ":", line)
		return
	}
	for _, part := range g.parts(line) {
		if part != "" {
			g.show(name, number, ":", part)
		}
	}
}

func (g *grepper) show(name string, number int, mark, text string) {
	if g.printed = true; g.named {
		g.print(name, mark)
	}
	if g.has("n") {
		g.print(strconv.Itoa(number), mark)
	}
	g.print(text, string(g.lineEnd()))
}
