package page

import (
	"fmt"
	"net/url"
	"strings"
)

// FromFile returns a saved page as Markdown.
func FromFile(data []byte) (string, error) {
	if len(data) > MaxBytes {
		return "", fmt.Errorf("the page is over %d MiB: search it with grep", MaxBytes>>20)
	}
	source, err := toUTF8(data, "")
	if err != nil {
		return "", err
	}
	title, markdown, err := fromHTML(source, &url.URL{})
	return strings.TrimSpace(title+"\n\n"+markdown) + "\n", err
}
