package files

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"bailey/packages/api"
)

var endings = map[string]string{
	"document": ".md .txt .pdf .doc .docx .odt .rtf .ppt .pptx .epub",
	"table":    ".csv .tsv .xls .xlsx .ods",
	"picture":  ".jpg .jpeg .png .gif .webp .svg .heic",
	"page":     ".html .htm",
}

func kindOf(name string) string {
	for kind, list := range endings {
		if slices.Contains(strings.Fields(list), strings.ToLower(path.Ext(name))) {
			return kind
		}
	}
	return "other"
}

// Library answers api.Library. It is a view of the two areas and stores nothing.
// Hidden files and folders, such as .git, are left out.
func (a Areas) Library(ctx context.Context, q api.LibraryQuery) ([]api.LibraryEntry, error) {
	switch {
	case q.From != "" && q.From != "owner" && q.From != "agent":
		return nil, errors.New("a file is from the owner or the agent")
	case q.Kind != "" && q.Kind != "other" && endings[q.Kind] == "":
		return nil, errors.New("the kinds are document, table, picture, page and other")
	case q.Limit < 0:
		return nil, errors.New("ask for at least one file")
	}
	found := []api.LibraryEntry{}
	for from, area := range map[string]string{"owner": "", "agent": "/workspace"} {
		if q.From != "" && q.From != from {
			continue
		}
		files, err := a.List(ctx, area)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			e := api.LibraryEntry{File: f, From: from, Kind: kindOf(f.Name)}
			if !strings.Contains("/"+f.Name, "/.") && cmp.Or(q.Kind, e.Kind) == e.Kind && strings.Contains(strings.ToLower(f.Name), strings.ToLower(q.Text)) {
				found = append(found, e)
			}
		}
	}
	slices.SortFunc(found, func(a, b api.LibraryEntry) int {
		return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.Name, b.Name))
	})
	return found[:min(len(found), cmp.Or(q.Limit, 200))], nil
}
