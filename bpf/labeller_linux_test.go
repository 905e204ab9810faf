package bpf_test

import (
	"strings"
	"testing"

	"bailey/packages/testworld"
)

func TestMain(m *testing.M) { testworld.Main(m) }

// That the self-test passes on the appliance, and all that the labeller does
// there, is tested in packages/acceptance.
func TestSelfTestNoticesThatBPFIsNoActiveLSM(t *testing.T) {
	if report := testworld.Rig(t, "lsm=landlock"); !strings.Contains(report, "gave the labels []") {
		t.Errorf("the rig reported %q", report)
	}
}
