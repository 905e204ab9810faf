package main

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

type awkBuiltin struct {
	least, most int
	run         func(args []expr) value
}

func (p *awkParser) builtinCall(name string, b awkBuiltin) expr {
	var args []expr
	if p.accept("(") {
		args = p.exprs(")")
	}
	if len(args) < b.least || len(args) > b.most {
		p.fail("%s takes %d to %d arguments", name, b.least, b.most)
	}
	return expr{eval: func() value { return b.run(args) }}
}

func (a *awk) defineBuiltins() {
	seed, random := 0.0, rand.New(rand.NewPCG(0, 0))
	text := func(e expr) string { return a.text(e.eval()) }
	ofNumber := func(f func(float64) float64) awkBuiltin {
		return awkBuiltin{1, 1, func(x []expr) value { return num(f(x[0].eval().number())) }}
	}
	a.builtins = map[string]awkBuiltin{
		"int": ofNumber(math.Trunc), "sqrt": ofNumber(math.Sqrt), "exp": ofNumber(math.Exp), "log": ofNumber(math.Log),
		"sin": ofNumber(math.Sin), "cos": ofNumber(math.Cos),
		"atan2": {2, 2, func(x []expr) value { return num(math.Atan2(x[0].eval().number(), x[1].eval().number())) }},
		"rand":  {0, 0, func([]expr) value { return num(random.Float64()) }},
		"srand": {0, 1, func(x []expr) value {
			old := seed
			seed = argument(x, 0, num(float64(time.Now().UnixMicro()))).number()
			random = rand.New(rand.NewPCG(uint64(seed), 0))
			return num(old)
		}},
		"tolower": {1, 1, func(x []expr) value { return str(strings.ToLower(text(x[0]))) }},
		"toupper": {1, 1, func(x []expr) value { return str(strings.ToUpper(text(x[0]))) }},
		"sprintf": {1, math.MaxInt, func(x []expr) value { return str(a.sprintf(x)) }},
		"index": {2, 2, func(x []expr) value {
			before, _, found := strings.Cut(text(x[0]), text(x[1]))
			return integer(choose(found, utf8.RuneCountInString(before)+1, 0))
		}},
		"length": {0, 1, a.length}, "substr": {2, 3, a.substr}, "split": {2, 3, a.splitInto}, "match": {2, 3, a.match},
		"sub":    {2, 3, func(x []expr) value { return a.substitute(x, 1) }},
		"gsub":   {2, 3, func(x []expr) value { return a.substitute(x, -1) }},
		"gensub": {3, 4, a.gensub},
		"asort":  {1, 2, func(x []expr) value { return a.sortArray(x, false) }},
		"asorti": {1, 2, func(x []expr) value { return a.sortArray(x, true) }},
		"close":  {1, 1, func(x []expr) value { return integer(a.closeStream(text(x[0]))) }},
		"fflush": {0, 1, func([]expr) value { a.flushAll(); return num(0) }},
		"system": {1, 1, func(x []expr) value { return integer(a.shell(text(x[0]), a.stdin, a.stdout)) }},

		"systime": {0, 0, func([]expr) value { return num(float64(time.Now().Unix())) }},
		"mktime": {1, 1, func(x []expr) value {
			t, err := time.ParseInLocation("2006 1 2 15 4 5", text(x[0]), a.zone())
			return num(choose(err == nil, float64(t.Unix()), -1))
		}},
		"strftime": {1, 2, func(x []expr) value {
			at := argument(x, 1, num(float64(time.Now().Unix()))).int()
			return str(strftime(time.Unix(int64(at), 0).In(a.zone()), text(x[0])))
		}},
	}
}

func argument(args []expr, i int, otherwise value) value {
	if i < len(args) {
		return args[i].eval()
	}
	return otherwise
}

func (a *awk) arrayArgument(e expr) array {
	if e.variable == nil {
		a.fatal("a function needs the name of an array")
	}
	return e.variable().array()
}

func (a *awk) compile(pattern string) *regexp.Regexp {
	if a.regexps[pattern] == nil {
		if len(a.regexps) > 500 {
			clear(a.regexps)
		}
		a.regexps[pattern] = a.posix(pattern, "s", true, true)
	}
	return a.regexps[pattern]
}

func (a *awk) regexp(e expr) *regexp.Regexp {
	if e.re != nil {
		return e.re
	}
	return a.compile(a.text(e.eval()))
}

func (a *awk) sprintf(args []expr) string {
	used := 0
	return a.format(a.text(args[0].eval()), nil, func(verb byte) any {
		used++
		v := argument(args, used, value{})
		switch {
		case verb == 'd':
			return int64(v.int())
		case verb == 'f':
			return v.number()
		case verb == 'c' && v.kind == numberValue:
			return string(rune(v.int()))
		case verb == 'c':
			return firstCharacter(v.s)
		}
		return a.text(v)
	})
}

func (a *awk) length(args []expr) value {
	if len(args) == 1 && args[0].variable != nil && args[0].variable().elements != nil {
		return integer(len(args[0].variable().elements))
	}
	return integer(utf8.RuneCountInString(a.text(argument(args, 0, str(a.record)))))
}

func (a *awk) substr(args []expr) value {
	s := a.text(args[0].eval())
	from := args[1].eval().int()
	to := from + argument(args, 2, num(math.Inf(1))).int()
	start, end, position := len(s), len(s), 0
	for i := range s {
		if position++; position >= to {
			end = i
			break
		} else if position == max(from, 1) {
			start = i
		}
	}
	return str(s[min(start, end):end])
}

func (a *awk) splitInto(args []expr) value {
	s, arr := a.text(args[0].eval()), a.arrayArgument(args[1])
	if len(args) == 3 && args[2].re != nil && s != "" {
		return a.fill(arr, inputs(nil, slices.Values(args[2].re.Split(s, -1))))
	}
	return a.fill(arr, a.split(nil, s, a.text(argument(args, 2, a.fs.value)), a.csv && len(args) == 2))
}

func (a *awk) match(args []expr) value {
	s := a.text(args[0].eval())
	m, start, length := a.regexp(args[1]).FindStringSubmatchIndex(s), 0, -1
	if m != nil {
		start, length = utf8.RuneCountInString(s[:m[0]])+1, utf8.RuneCountInString(s[m[0]:m[1]])
	}
	if len(args) == 3 {
		groups := a.arrayArgument(args[2])
		clear(groups)
		for i := 0; i < len(m); i += 2 {
			a.element(groups, a.text(integer(i/2))).value = fromInput(s[max(0, m[i]):max(0, m[i+1])])
		}
	}
	a.global("RSTART").value, a.global("RLENGTH").value = integer(start), integer(length)
	return integer(start)
}

func (a *awk) substitute(args []expr, limit int) value {
	re, replacement, s := a.regexp(args[0]), a.text(args[1].eval()), a.text(argument(args, 2, str(a.record)))
	count := 0
	s = re.ReplaceAllStringFunc(s, func(match string) string {
		if count == limit {
			return match
		}
		if count++; !strings.ContainsAny(replacement, `&\`) {
			return replacement
		}
		return strings.NewReplacer(`\\`, `\`, `\&`, "&", "&", match).Replace(replacement)
	})
	switch {
	case count == 0:
	case len(args) == 2:
		a.setField(0, str(s))
	case args[2].update != nil:
		args[2].assign(str(s))
	}
	return integer(count)
}

func (a *awk) gensub(args []expr) value {
	re, replacement, which := a.regexp(args[0]), a.text(args[1].eval()), args[2].eval()
	s, done := a.text(argument(args, 3, str(a.record))), 0
	var b strings.Builder
	for i, m := range re.FindAllStringSubmatchIndex(s, -1) {
		if strings.EqualFold(which.s, "g") || i+1 == max(1, which.int()) {
			b.WriteString(s[done:m[0]])
			a.expand(&b, replacement, s, m)
			done = m[1]
		}
	}
	return str(b.String() + s[done:])
}

func (a *awk) sortArray(args []expr, keys bool) value {
	var values []value
	for key, e := range a.arrayArgument(args[0]) {
		values = append(values, choose(keys, str(key), e.value))
	}
	slices.SortFunc(values, a.compare)
	return a.fill(a.arrayArgument(args[len(args)-1]), values)
}
