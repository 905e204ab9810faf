package table

import (
	"fmt"
	"slices"
	"strings"
)

// A field is a column as SQL sees it.
type field struct {
	name, kind string
	value      func(record []string) any
}

// fields returns the columns, with an amount that is signed however the bank shows the sign.
func (t *table) fields(columns []*column) (fields []field) {
	for i, c := range columns {
		fields = append(fields, field{c.name, c.kind, func(record []string) any { return c.value(record[i]) }})
		if strays := c.filled - max(c.numbers.any, c.dates.any); c.kind != kindText && strays > 0 {
			t.note("In %s, %d cells are not a %s and stay text, such as %.60q on line %d.", c.name, strays, c.kind, c.stray.cell, c.stray.line)
		}
	}
	for i, c := range columns {
		if c.kind == kindNumber && len(c.currencies) > 1 {
			name := t.unique(c.name + "_currency")
			t.note("%s mixes currencies (%s): group sums by %s.", c.name, strings.Join(c.currencies, ", "), name)
			fields = append(fields, field{name, kindText, func(record []string) any {
				a, _ := split(record[i])
				return a.currency
			}})
		}
	}
	find := func(headings []string) int {
		return slices.IndexFunc(columns, func(c *column) bool { return headed(c.name, headings) && (c.kind == kindNumber || c.filled == 0) })
	}
	debit, credit, amount := find(debitHeadings), find(creditHeadings), find(amountHeadings)
	side := slices.IndexFunc(columns, func(c *column) bool { return c.sided > 0 && c.sided == c.filled })
	if amount >= 0 && columns[amount].blank.line > 0 {
		t.note("%s is missing in some rows, first on line %d.", columns[amount].name, columns[amount].blank.line)
	}
	switch {
	case amount < 0 && debit >= 0 && credit >= 0:
		fields = append(fields, t.difference(columns, credit, debit))
	case amount >= 0 && side >= 0 && columns[amount].negative == 0:
		t.note("%s is made negative where %s marks a debit.", columns[amount].name, columns[side].name)
		fields[amount].value = func(record []string) any {
			value := columns[amount].value(record[amount])
			if n, ok := value.(float64); ok && sides[strings.ToLower(record[side])] < 0 {
				return -n
			}
			return value
		}
	}
	return fields
}

// difference returns credit less debit. Some banks write debits with a minus already.
func (t *table) difference(columns []*column, credit, debit int) field {
	in, out, name, sign := columns[credit], columns[debit], t.unique("amount"), -1.0
	if out.negative*2 > out.numbers.any {
		sign = 1
	}
	t.note("%s is added: positive for %s, negative for %s.", name, in.name, out.name)
	return field{name, kindNumber, func(record []string) any {
		plus, okPlus := in.number(record[credit])
		minus, okMinus := out.number(record[debit])
		if !okPlus || !okMinus {
			return record[debit] + record[credit]
		}
		if plus == 0 || minus == 0 {
			return plus + sign*minus
		}
		var exact sum
		exact.add(plus, 1)
		exact.add(sign*minus, 1)
		return exact.float()
	}}
}

// names hands out names that differ.
type names map[string]bool

func (n names) unique(name string) string {
	free := name
	for i := 2; n[free]; i++ {
		free = fmt.Sprintf("%s_%d", name, i)
	}
	n[free] = true
	return free
}
