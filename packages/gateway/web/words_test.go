package web_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// sources returns all the files under dir that end with ext, joined.
func sources(t *testing.T, dir, ext string) string {
	var all strings.Builder
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ext) || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := os.ReadFile(name)
		all.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func TestEveryTextHasItsChinese(t *testing.T) {
	scripts, services := sources(t, "static", ".js"), sources(t, "../../sentinel", ".go")+sources(t, "../../store", ".go")
	value := regexp.MustCompile(`\$\{([^{}]|\{[^{}]*\})*\}`)
	used := map[string]bool{}
	for _, m := range regexp.MustCompile("\\bt`([^`]*)`").FindAllStringSubmatch(scripts, -1) {
		used[value.ReplaceAllString(m[1], "{}")] = true
	}
	for _, m := range regexp.MustCompile(`"([^"]+)": "([^"]+)",`).FindAllStringSubmatch(sources(t, "static", "zh.js"), -1) {
		english, chinese := m[1], m[2]
		if !used[english] && !strings.Contains(services, strconv.Quote(english)) {
			t.Errorf("nothing says %q: take it out of zh.js", english)
		}
		if strings.Count(english, "{") != strings.Count(chinese, "{") {
			t.Errorf("%q has other values than %q", chinese, english)
		}
		delete(used, english)
	}
	for english := range used {
		t.Errorf("zh.js lacks %q", english)
	}
}
