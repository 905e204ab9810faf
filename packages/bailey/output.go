package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"bailey/packages/ipc"
)

// call makes one call to the owner's appliance.
func call[In, Out any](cmd *cobra.Command, c ipc.Call[In, Out], in In) (out Out, err error) {
	client, err := connect()
	if err != nil {
		return out, err
	}
	return c.Do(cmd.Context(), client, in)
}

// show prints v under --json, and else calls plain.
func show(v any, plain func()) error {
	if !*asJSON {
		plain()
		return nil
	}
	enc := json.NewEncoder(os.Stdout)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// done reports a finished command: v under --json, else a sentence.
func done(v any, format string, args ...any) error {
	return show(v, func() { fmt.Println(visible(fmt.Sprintf(format, args...))) })
}

// table prints items as a JSON array, as rows under a header, or as the sentence for none.
func table[T any](items []T, none string, header []string, row func(T) []string) error {
	return show(append([]T{}, items...), func() {
		if len(items) == 0 {
			fmt.Println(none)
			return
		}
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, strings.Join(header, "\t"))
		for _, item := range items {
			cells := row(item)
			for i, cell := range cells {
				cells[i] = visible(strings.Join(strings.Fields(cell), " "))
			}
			fmt.Fprintln(w, strings.Join(cells, "\t"))
		}
		w.Flush()
	})
}

// visible keeps text from steering the terminal: it spells out control characters.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&b, "\\u%04x", r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
