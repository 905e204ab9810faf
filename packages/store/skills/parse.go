package skills

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"bailey/packages/api"
)

const (
	maxName        = 64
	maxDescription = 1024 // characters
)

// parse reads a SKILL.md: YAML between two lines of ---, and then Markdown.
func parse(text, from string) (api.Skill, error) {
	text = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")) + "\n"
	if len(text) > api.MaxSkill {
		return api.Skill{}, fmt.Errorf("a skill may have %d KiB: put the rest in a file that it names", api.MaxSkill>>10)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, hidden) {
		return api.Skill{}, errors.New("the skill holds characters that cannot be seen: save it as plain UTF-8 text")
	}
	head, body, closed := strings.Cut(text, "\n---")
	if !strings.HasPrefix(head, "---") || !closed || strings.TrimSpace(body) == "" {
		return api.Skill{}, errors.New("a skill is a line ---, lines name: and description:, another ---, and then its instructions")
	}
	var front struct{ Name, Description string }
	if err := yaml.Unmarshal([]byte(head), &front); err != nil {
		return api.Skill{}, fmt.Errorf("the skill's head is not YAML; a description with a colon needs quotes: %w", err)
	}
	s := api.Skill{Name: front.Name, Description: strings.Join(strings.Fields(front.Description), " "), From: from, Text: text}
	if s.Name == "" || len(s.Name) > maxName || s.Name[0] == '-' || strings.Trim(s.Name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return api.Skill{}, fmt.Errorf("a skill's name is up to %d lower-case letters, digits and hyphens", maxName)
	}
	if s.Description == "" || utf8.RuneCountInString(s.Description) > maxDescription {
		return api.Skill{}, fmt.Errorf("a skill needs a description of up to %d characters that says when to use it", maxDescription)
	}
	return s, nil
}

// hidden reports whether a model would read r where the owner sees nothing.
// Joiners and the emoji selector stay, since ordinary writing needs them.
func hidden(r rune) bool {
	return !strings.ContainsRune("\n\t\u200c\u200d\ufe0f", r) && (!unicode.IsGraphic(r) || unicode.Is(unicode.Variation_Selector, r))
}
