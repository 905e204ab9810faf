package reviews

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"bailey/packages/action"
	"bailey/packages/api"
	"bailey/packages/ipc"
	"bailey/packages/job"
	"bailey/packages/store/db"
	"bailey/packages/store/jobs"
	"bailey/packages/store/routine"
)

// maxCards is how many proposals wait on cards at once.
const maxCards = 3

var errClosed = errors.New("the owner closed the finding")

// rule is the one kind of rule that a review proposes. The model has only said
// yes to it: the host comes from the audit log.
func rule(host string) string {
	return fmt.Sprintf("@reason(\"You refused this site more than once.\")\nforbid (principal, action, resource)\nwhen { resource.host == %q };", host)
}

// Propose puts the proposed changes on cards. With again set it only takes up
// those that are on one already, as after a restart.
func (v *Reviewer) Propose(ctx context.Context, again bool) error {
	rows, err := db.Get(ctx, v.DB, func(tx *sql.Tx) ([]routine.Row[finding], error) {
		return findings.Select(tx, -1, `body ->> 'state' = ?`, api.FindingProposed)
	})
	left := maxCards
	for _, r := range rows {
		if r.Body.Asked {
			left--
		}
	}
	for _, r := range rows {
		if !r.Body.Asked {
			if left--; again || left < 0 {
				continue
			}
		}
		v.Aside(func(ctx context.Context) error { return v.await(ctx, r.Key()) })
	}
	return err
}

// await waits at a finding's card, and records the answer.
func (v *Reviewer) await(ctx context.Context, id string) error {
	r, err := findings.Write(ctx, v.DB, id, routine.Origins{}, func(f *finding) { f.Asked = true })
	if err != nil || r.Body.State != api.FindingProposed {
		return err
	}
	waiting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if _, already := v.waiting.LoadOrStore(r.ID, cancel); already {
		return nil
	}
	defer v.waiting.Delete(r.ID)
	asker := job.Info{Origin: job.Origin{Kind: job.Agent, Task: "finding-" + r.Key(), Title: "Bailey's review of what went wrong", Loop: "review"}}
	_, err = ipc.Retry(waiting, func() (none ipc.None, err error) {
		if r.Body.Skill != "" {
			return none, v.Skills.Amend(waiting, asker, r.Labels, r.Body.Skill, r.Body.Change)
		}
		return api.RuleAdd.Do(waiting, v.Services, api.Question{Job: asker, Labels: r.Labels, Via: action.Change, Summary: "Add a rule to your policy", Text: r.Body.Change})
	})
	if errors.Is(context.Cause(ctx), context.Canceled) { // the store is ending: the card stays for the next one
		return err
	}
	jobs.EndTask(context.WithoutCancel(ctx), v.Services, asker.Task)
	if waiting.Err() != nil && err != nil {
		return nil // it was closed, or a forgetting has begun
	}
	_, unsaved := findings.Write(context.WithoutCancel(ctx), v.DB, id, routine.Origins{}, func(f *finding) {
		switch {
		case err == nil:
			f.State = api.FindingApplied
		case ipc.Code(err) == api.CodeRefused:
			f.State = api.FindingDeclined
		default:
			f.State, f.Remedy = api.FindingOpen, f.Remedy+" The change could not be made: "+err.Error()
		}
	})
	return unsaved
}
