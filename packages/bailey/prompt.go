package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"
)

// promptHidden reads a line from the terminal without showing it. Ctrl-C ends
// it, although main has caught that signal, and turns the echo on again.
func promptHidden(prompt string) (string, error) {
	fd := int(os.Stdin.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	var line []byte
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = term.ReadPassword(fd)
		read <- err
	}()
	select {
	case err := <-read:
		return string(line), err
	case <-root.Context().Done():
		return "", errors.Join(exitCode(130), term.Restore(fd, before))
	}
}
