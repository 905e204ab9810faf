package main

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/pattern"
)

type predicate func(file) bool

type finder struct {
	*call
	shallowest, deepest int
	childrenFirst       bool
	acts, pruned        bool
	extended            bool
	batches             []func() // the commands of -exec {} +
}

func find(c *call) {
	f := &finder{call: c, deepest: math.MaxInt}
	follow := choose(f.accept("-L"), followAll, followNone)
	var roots []string
	for len(c.args) > 0 && !strings.HasPrefix(c.args[0], "-") && c.args[0] != "!" && c.args[0] != "(" {
		roots = append(roots, f.next())
	}
	test := f.alternatives()
	c.need(0, 0)
	visit := func(x file) {
		if x.depth >= f.shallowest && test(x) && !f.acts {
			c.print(x.name, "\n")
		}
	}
	w := walker{follow: follow, after: choose(f.childrenFirst, visit, nil), before: func(x file) bool {
		if f.pruned = false; !f.childrenFirst {
			visit(x)
		}
		return !f.pruned && x.depth < f.deepest
	}}
	for _, root := range choose(roots == nil, []string{"."}, roots) {
		c.walk(root, w)
	}
	for _, run := range f.batches {
		run()
	}
}

func (f *finder) next() (arg string) {
	f.need(1, -1)
	arg, f.args = f.args[0], f.args[1:]
	return arg
}

func (f *finder) at(words ...string) bool {
	return len(f.args) > 0 && slices.Contains(words, f.args[0])
}

func (f *finder) accept(words ...string) bool { return f.at(words...) && f.next() != "" }

func (f *finder) alternatives() predicate {
	var all []predicate
	for len(f.args) > 0 && !f.at("-o", "-or", ")") {
		if !f.accept("-a", "-and") {
			all = append(all, f.term())
		}
	}
	other := predicate(func(file) bool { return false })
	if f.accept("-o", "-or") {
		other = f.alternatives()
	}
	return func(x file) bool {
		return !slices.ContainsFunc(all, func(p predicate) bool { return !p(x) }) || other(x)
	}
}

func (f *finder) term() predicate {
	switch word := f.next(); word {
	case "!", "-not":
		p := f.term()
		return func(x file) bool { return !p(x) }
	case "(":
		p := f.alternatives()
		f.next()
		return p
	case "-maxdepth":
		f.deepest = f.size(f.next())
	case "-mindepth":
		f.shallowest = f.size(f.next())
	case "-regextype":
		f.extended = !strings.Contains(f.next(), "basic")
	case "-depth":
		f.childrenFirst = true
	case "-true":
	case "-prune":
		return func(file) bool { f.pruned = true; return true }
	case "-print", "-print0", "-printf", "-delete", "-exec", "-quit":
		f.acts = f.acts || word != "-quit"
		return f.action(word)
	default:
		return f.test(word)
	}
	return func(file) bool { return true }
}

func (f *finder) test(word string) predicate {
	fold := choose(strings.HasPrefix(word, "-i"), "i", "")
	switch word {
	case "-name", "-iname", "-path", "-ipath", "-wholename":
		re := f.glob(f.next(), fold)
		return func(x file) bool {
			return re.MatchString(choose(word == "-name" || word == "-iname", filepath.Base(x.name), x.name))
		}
	case "-regex", "-iregex":
		text := f.next()
		emacs := strings.NewReplacer("+", `\+`, "?", `\?`).Replace(text)
		re := f.posix(choose(f.extended, "^("+text+")$", `^\(`+emacs+`\)$`), "s"+fold, f.extended, false)
		return func(x file) bool { return re.MatchString(x.name) }
	case "-type":
		kinds := f.next()
		return func(x file) bool { return strings.Contains(kinds, typeLetter(x)) }
	case "-empty":
		return func(x file) bool {
			if !x.IsDir() {
				return x.Mode().IsRegular() && x.Size() == 0
			}
			entries, err := os.ReadDir(f.path(x.name))
			return err == nil && len(entries) == 0
		}
	case "-executable":
		return func(x file) bool { return x.Mode()&0o100 != 0 }
	case "-perm":
		text := f.next()
		want := f.newMode(strings.TrimLeft(text, "-/"), 0, false)
		return func(x file) bool {
			mode := x.stat().Mode & 0o7777
			return mode == want || text[0] == '-' && mode&want == want || text[0] == '/' && mode&want != 0
		}
	case "-size":
		text := f.next()
		number := strings.TrimRight(text, "bckMG")
		unit := int64(f.size("1" + cmp.Or(text[len(number):], "b")))
		return f.compared(number, func(x file) int { return int((x.Size() + unit - 1) / unit) })
	case "-mtime":
		return f.compared(f.next(), func(x file) int { return int(time.Since(x.ModTime()).Hours() / 24) })
	case "-mmin":
		text := f.next()
		return f.compared(text, func(x file) int { return int(time.Since(x.ModTime()).Minutes()) + choose(text[0] == '-', 0, 1) })
	case "-newer", "-newermt":
		since := choose(word == "-newer", f.modified, f.parseDate)(f.next())
		return func(x file) bool { return x.ModTime().After(since) }
	}
	f.fatal("unknown predicate %s", word)
	return nil
}

func typeLetter(f file) string { return strings.ReplaceAll(modeText(f.stat().Mode)[:1], "-", "f") }

// glob compiles a pattern in which * also matches a slash.
func (c *call) glob(text, flags string) *regexp.Regexp {
	source, err := pattern.Regexp(text, pattern.EntireString)
	c.must(text, err)
	re, err := regexp.Compile("(?s" + flags + ")" + source)
	c.must(text, err)
	return re
}

// compared reads N, +N or -N.
func (f *finder) compared(text string, measure func(file) int) predicate {
	n := f.size(strings.TrimLeft(text, "+-"))
	want := map[byte]int{'+': 1, '-': -1}[text[0]]
	return func(x file) bool { return cmp.Compare(measure(x), n) == want }
}

func (f *finder) action(word string) predicate {
	layout := choose(word == "-print0", "%p\x00", "%p\n")
	switch word {
	case "-exec":
		return f.exec()
	case "-delete":
		f.childrenFirst = true
		return func(x file) bool { return x.name == "." || f.ok(x.name, os.Remove(f.path(x.name))) }
	case "-quit":
		return func(file) bool { panic(exit(f.status)) }
	case "-printf":
		layout = unescape(f.next(), false)
	}
	return func(x file) bool {
		f.print(fill(layout, func(rest string) (any, int) { return f.directive(x, rest) }))
		return true
	}
}

func (f *finder) directive(x file, rest string) (any, int) {
	if i := strings.IndexByte("psmMugUGnit", rest[0]); i >= 0 {
		return f.fact(x, "nsaAUGughiy"[i]), 1
	}
	if rest[0] == 'T' && len(rest) > 1 {
		layout := cmp.Or(map[byte]string{'@': "%s.%N0", '+': "%F+%T.%N0"}[rest[1]], "%"+rest[1:2])
		return strftime(x.ModTime().In(f.zone()), layout), 2
	}
	parts := strings.Split(x.name, "/")
	v, ok := map[byte]any{
		'f': x.Name(), 'h': parent(x.name), 'P': strings.Join(parts[len(parts)-x.depth:], "/"), 'd': x.depth,
		'y': typeLetter(x), 'l': f.linkTarget(x), 'k': (x.stat().Blocks + 1) / 2,
	}[rest[0]]
	return choose[any](ok, v, "%"+rest[:1]), 1
}

func (f *finder) exec() predicate {
	command := []string{f.next()}
	for !f.at(";") && (!f.at("+") || command[len(command)-1] != "{}") {
		command = append(command, f.next())
	}
	if f.next() == ";" {
		return func(x file) bool { f.flush(); return f.run(replaceIn(command, "{}", x.name)) == 0 }
	}
	b := &batch{command: command[:len(command)-1], most: math.MaxInt, run: func(args []string) {
		f.flush()
		f.status = max(f.status, min(1, f.run(args)))
	}}
	f.batches = append(f.batches, b.finish)
	return func(x file) bool { b.add(x.name); return true }
}
