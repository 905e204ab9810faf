package label

import (
	"slices"
	"testing"
)

func TestUntrackedJobsAreFullyLabelled(t *testing.T) {
	table := NewTable()
	first := table.Claim(3, 1, Untrusted)
	if !first.Labels().Clean() {
		t.Fatal("untrusted alone is private")
	}
	first.Add(Files)
	if got := first.Labels(); got != Untrusted|Files {
		t.Fatalf("labels = %b", got)
	}
	first.Release()
	second := table.Claim(3, 2, 0)
	first.Add(Mail)
	if first.Labels() != All || (Entry{}).Labels() != All {
		t.Error("an ended or unknown job counts as less than fully labelled")
	}
	if second.Labels() != 0 {
		t.Error("an ended job labelled the next one in its slot")
	}
}

func TestNames(t *testing.T) {
	got := (Files | Account(1) | Account(MaxAccounts)).Names([]string{"a.test", "b.test"})
	if want := []string{"files", "accounts", "account:b.test"}; !slices.Equal(got, want) {
		t.Errorf("names = %q, want %q", got, want)
	}
}
