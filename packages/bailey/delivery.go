package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bailey/packages/api"
	"bailey/packages/ipc"
)

func deliveryCommand() *cobra.Command {
	var given api.Delivery
	c := &cobra.Command{Use: "delivery", Short: "Show or change when you are told ordinary news", Args: cobra.NoArgs}
	f := c.Flags()
	f.IntVar(&given.PerDay, "per-day", 0, "at most `N` messages a day")
	f.IntVar(&given.From, "from", 0, "you are awake from this `HOUR`")
	f.IntVar(&given.Until, "until", 0, "until this `HOUR`")
	f.StringVar(&given.Wishes, "wishes", "", "what is worth telling, as a `TEXT`")
	c.RunE = func(cmd *cobra.Command, _ []string) error {
		d, err := call(cmd, api.DeliveryGet, ipc.None{})
		old := d
		for name, take := range map[string]func(){
			"per-day": func() { d.PerDay = given.PerDay }, "from": func() { d.From = given.From },
			"until": func() { d.Until = given.Until }, "wishes": func() { d.Wishes = given.Wishes },
		} {
			if f.Changed(name) {
				take()
			}
		}
		if err == nil && d != old {
			_, err = call(cmd, api.DeliverySet, d)
		}
		if err != nil {
			return err
		}
		return done(d, "Messages of ordinary news a day: at most %d, from %d:00 until %d:00\nWishes: %s", d.PerDay, d.From, d.Until, cmp.Or(d.Wishes, "none"))
	}
	return c
}

func shareCommand() *cobra.Command {
	return &cobra.Command{Use: "share [PERCENT]", Short: "Show or set the part of the daily cap that background work may use", Args: cobra.MaximumNArgs(1), RunE: shareModel}
}

func shareModel(cmd *cobra.Command, args []string) error {
	tokens, err := call(cmd, api.ModelUsage, ipc.None{})
	if err == nil && len(args) > 0 {
		percent, errNumber := strconv.Atoi(strings.TrimSuffix(args[0], "%"))
		if errNumber != nil {
			return errors.New("give the share as a whole percentage, such as 25")
		}
		tokens, err = call(cmd, api.ModelShare, percent)
	}
	if err != nil {
		return err
	}
	var loops strings.Builder
	for _, name := range slices.Sorted(maps.Keys(tokens.Today.Loops)) {
		fmt.Fprintf(&loops, "\n  %-10s %d", name, tokens.Today.Loops[name])
	}
	return done(tokens, "Background work may use %d%% of the cap, which is %d tokens a day. Today it has used:%s",
		tokens.Share, tokens.Cap*tokens.Share/100, cmp.Or(loops.String(), " none"))
}
