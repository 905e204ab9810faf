// Declare writes api.d.ts: the calls that the app's scripts name, with the
// types that packages/api gives them. Run it in packages/gateway/web.
package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	api, err := importer.ForCompiler(token.NewFileSet(), "gc", compiled).Import("bailey/packages/api")
	if err != nil {
		return err
	}
	paths, errPaths := calls(api, "../../api")
	scripts, errScripts := readScripts("static")
	if err := errors.Join(errPaths, errScripts); err != nil {
		return err
	}
	d, tables := declarations{}, map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		call, ok := paths[path].(*types.Named)
		if !ok || !strings.Contains(scripts, `"`+path+`"`) {
			continue
		}
		var parts []string
		for t := range call.TypeArgs().Types() {
			parts = append(parts, d.spell(t))
		}
		tables[call.Obj().Name()] += fmt.Sprintf("  %q: [%s];\n", path, strings.Join(parts, ", "))
	}
	text := "// Code generated from packages/api by `go generate`. DO NOT EDIT.\n\n"
	for _, kind := range []string{"Call", "Stream", "Download"} {
		text += fmt.Sprintf("interface %ss {\n%s}\n\n", kind, tables[kind])
	}
	text += "declare namespace Api {\n"
	for _, name := range slices.Sorted(maps.Keys(d)) {
		text += fmt.Sprintf("  type %s = %s;\n", name, d[name])
	}
	return os.WriteFile("api.d.ts", []byte(text+"}\n"), 0o644)
}

// compiled returns the compiler's account of a package's types.
func compiled(path string) (io.ReadCloser, error) {
	cmd := exec.Command("go", "list", "-export", "-f={{.Export}}", path)
	cmd.Stderr = os.Stderr
	file, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(string(file)))
}

// calls returns the type of each call that the package in dir declares, by its SERVICE/NAME.
func calls(api *types.Package, dir string) (map[string]types.Type, error) {
	found := map[string]types.Type{}
	names, _ := filepath.Glob(dir + "/*.go") // the pattern is well formed
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 && api.Scope().Lookup(spec.Names[0].Name) != nil {
				add(found, spec.Values[0], api.Scope().Lookup(spec.Names[0].Name).Type())
			}
		}
	}
	return found, nil
}

func add(found map[string]types.Type, value ast.Expr, t types.Type) {
	call, ok := value.(*ast.CallExpr)
	if !ok {
		return
	}
	word := func(i int) string { return strings.Trim(types.ExprString(call.Args[i]), `"`) }
	maker := types.ExprString(call.Fun)
	switch fields, _ := t.Underlying().(*types.Struct); {
	case strings.HasPrefix(maker, "ipc.New"):
		found[word(0)+"/"+word(1)] = t
	case strings.HasPrefix(maker, "NewConnect["):
		found[word(0)+"/connect"] = t
	case maker == "newMessenger":
		for f := range fields.Fields() {
			found[word(0)+"/"+strings.ToLower(f.Name())] = f.Type()
		}
	}
}

func readScripts(dir string) (all string, _ error) {
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".js" {
			return err
		}
		text, err := os.ReadFile(name)
		all += string(text)
		return err
	})
	return all, err
}
