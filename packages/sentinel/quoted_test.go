package sentinel

import "testing"

func TestAPhraseIsFoundAcrossQuotedLines(t *testing.T) {
	if !mentions("The shop's page says:\n> Deliver to 4 Elm\n> Street", []string{fold("4 Elm Street")}) {
		t.Error("it would stay in the log")
	}
}
