package store

import (
	"testing"

	"bailey/packages/api"
	"bailey/packages/job"
)

// The rig has no calendar connector, so its address book cannot be read.
func TestALookUpAsksWhileContactsCannotBeRead(t *testing.T) {
	r := newRig(t)
	r.researcher(brief("Find the news."), lookUp)
	r.ask = refuse
	r.chat("news?")
	r.accounts.add(api.Connection{Kind: "calendar", Name: "home"})
	r.chat("news?")
	if q := r.questions.all(); len(q) != 2 || !q[0].Labels.Clean() || q[1].Labels.Clean() || len(r.jobs(job.Errand)) > 0 {
		t.Errorf("questions: %+v", q)
	}
}
