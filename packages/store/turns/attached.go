package turns

import (
	"fmt"

	"bailey/packages/api"
	"bailey/packages/label"
)

// attached tells the agent of a message's files. The owner did not type their
// names, so they stay out of its Text, from which a brief may be written.
func attached(m api.Message) (text string) {
	for _, name := range m.Files {
		text += fmt.Sprintf("\n[attached: %q]", "/files/"+name)
	}
	return text
}

// attachedLabels are those that a job gets for listing /files.
func attachedLabels(m api.Message) label.Set {
	if len(m.Files) == 0 {
		return 0
	}
	return label.Files | label.Untrusted
}
