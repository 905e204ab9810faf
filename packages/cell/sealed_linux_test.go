package cell

import (
	"reflect"
	"testing"

	"bailey/packages/job"
	"bailey/packages/label"
	"bailey/packages/machine"
)

func TestAConnectorRunsOnlyItsOwnSealedProgram(t *testing.T) {
	programs["test"] = program{connector: machine.Search, args: []string{"/bin/parse"}}
	defer delete(programs, "test")
	origin := job.Origin{Kind: job.Sealed}
	greedy := &job.Spec{Origin: origin, Args: []string{"test", "more"}, Env: []string{"A=b"}, Dir: "/files", Areas: true, Pack: "p", Home: "h", Limit: 1}
	got, network, err := seal(machine.Search, greedy)
	if want := (&job.Spec{Origin: origin, Args: []string{"/bin/parse", "more"}, Labels: label.All}); err != nil || network || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, network %v, %v", got, network, err)
	}
	for caller, args := range map[*machine.Service][]string{machine.Store: {"test"}, machine.Model: {"test"}, machine.Search: {"/bin/sh"}, machine.MCP: nil} {
		if _, _, err := seal(caller, &job.Spec{Origin: origin, Args: args}); err == nil {
			t.Errorf("%s may run %q", caller.Name, args)
		}
	}
}
