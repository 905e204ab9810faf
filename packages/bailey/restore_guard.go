package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bailey/packages/api"
	"bailey/packages/audit"
	"bailey/packages/ipc"
)

// mayReplace lets a restore go on if the appliance is new, or the owner gives its data up.
func mayReplace(ctx context.Context, client *ipc.Client, replace bool, made string) error {
	if replace {
		return nil
	}
	held, err := holdings(ctx, client)
	if err != nil {
		return fmt.Errorf("nothing was changed, as it is not known what the appliance holds: %w", err)
	}
	if len(held) == 0 || agrees(fmt.Sprintf("This appliance holds %s. Destroy all that, and put the backup of %s in its place?", held, made)) {
		return nil
	}
	return fmt.Errorf("this appliance holds %s, and nothing was changed. To destroy that for the backup of %s, add --replace; `bailey backup FILE` saves it first", held, made)
}

// holdings counts what an appliance has that a new one has not. Each secret, account,
// rule and budget has left a record in the audit log.
func holdings(ctx context.Context, client *ipc.Client) (api.Tally, error) {
	all, err := api.ForgetPlan.Do(ctx, client, api.Forgetting{Everything: true})
	if err != nil {
		return nil, err
	}
	held := api.Tally{}
	count := func(what string, n int) {
		if n > 0 {
			held[what] += n
		}
	}
	for what, n := range all.Found {
		if what != "audit record" {
			count(what, n)
		}
	}
	const enough = 10000
	err = api.AuditTail.Do(ctx, client, enough, func(r api.AuditRecord) error {
		if r.Event != string(audit.Started) {
			count("recorded action", 1)
		}
		return nil
	})
	schedules, err1 := api.SchedulesList.Do(ctx, client, ipc.None{})
	skills, err2 := api.Skills.Do(ctx, client, ipc.None{})
	homes, err3 := api.Homes.Do(ctx, client, ipc.None{})
	count("schedule", len(schedules))
	count("skill", len(slices.DeleteFunc(skills, func(s api.Skill) bool { return s.From == "bailey" })))
	count("kept home", len(homes))
	return held, errors.Join(err, err1, err2, err3)
}
