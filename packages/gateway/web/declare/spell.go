package main

import (
	"cmp"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// declarations holds the TypeScript of each named struct that was met.
type declarations map[string]string

// spell returns the TypeScript for what encoding/json makes of t.
func (d declarations) spell(t types.Type) string {
	switch t.String() {
	case "time.Time", "[]byte":
		return "string"
	case "encoding/json.RawMessage":
		return "any"
	case "bailey/packages/ipc.None":
		return "Record<string, never>"
	}
	switch under := t.Underlying().(type) {
	case *types.Basic:
		if under.Info()&types.IsNumeric != 0 {
			return "number"
		}
		return strings.Replace(under.Name(), "bool", "boolean", 1)
	case *types.Pointer:
		return d.spell(under.Elem())
	case *types.Slice:
		if under.String() == "[]byte" {
			return "string"
		}
		return "Array<" + d.spell(under.Elem()) + "> | null"
	case *types.Map:
		return "Record<string, " + d.spell(under.Elem()) + "> | null"
	case *types.Struct:
		return d.object(t, under)
	}
	return "any"
}

// object declares a struct of the api under its name, and spells out any other.
func (d declarations) object(t types.Type, s *types.Struct) string {
	name, ours := strings.CutPrefix(t.String(), "bailey/packages/api.")
	if !ours || strings.Contains(name, "[") {
		return "{ " + strings.Join(d.fields(s), "; ") + " }"
	}
	if _, met := d[name]; !met {
		d[name] = "" // it may hold itself
		d[name] = "{ " + strings.Join(d.fields(s), "; ") + " }"
	}
	return "Api." + name
}

func (d declarations) fields(s *types.Struct) (out []string) {
	for i := range s.NumFields() {
		field, tag := s.Field(i), strings.Split(reflect.StructTag(s.Tag(i)).Get("json"), ",")
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() && tag[0] == "" {
			out = append(out, d.fields(inner)...)
			continue
		}
		if !field.Exported() || tag[0] == "-" {
			continue
		}
		name, kind := cmp.Or(tag[0], field.Name()), d.spell(field.Type())
		if slices.Contains(tag[1:], "string") {
			kind = "string"
		}
		if slices.Contains(tag[1:], "omitempty") || slices.Contains(tag[1:], "omitzero") {
			name, kind = name+"?", strings.TrimSuffix(kind, " | null")
		}
		out = append(out, name+": "+kind)
	}
	return out
}
