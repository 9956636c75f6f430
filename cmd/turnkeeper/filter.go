package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
)

const filterCategory = "Filters"

// filterFlags are those of every command that selects stored turns.
func filterFlags() []cli.Flag {
	text := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, Category: filterCategory}
	}
	toggle := func(name, usage string) cli.Flag {
		return &cli.BoolFlag{Name: name, Usage: usage, Category: filterCategory}
	}
	return []cli.Flag{
		text("search", "turns with this `TEXT` in their session, id, address or labels, as whole words"),
		text("fault", "turns with this `FAULT`: "+listOf(events.Fault("").Values())),
		toggle("attention", "turns that have a fault or are stuck"),
		text("session", "turns of the session with this `ID`"),
		text("runtime", "turns of the runtime with this `NAME`"),
		text("delivery", "turns whose delivery is in this `STATE`: "+listOf(events.Delivery("").Values())),
		text("outcome", "turns that closed with this `OUTCOME`: "+listOf(events.Outcome("").Values())),
		text("finding", "turns with this `FINDING`: "+listOf(events.Finding("").Values())),
		&cli.StringSliceFlag{Name: "label", Usage: "turns with this label, as `KEY=VALUE` or KEY", Category: filterCategory},
		toggle("open", "turns that are going on now; --open=false for the rest"),
		toggle("unfinished", "imported turns whose record ends before they have an outcome"),
		text("since", "turns that started at or after `TIME`: 2027-01-04T09:00:00Z, a local date, or an age such as 2h or 7d"),
		text("until", "turns that started before `TIME`"),
	}
}

// filtersGiven names the filter flags that are set.
func filtersGiven(cmd *cli.Command) (names []string) {
	for _, flag := range filterFlags() {
		if name := flag.Names()[0]; cmd.IsSet(name) {
			names = append(names, name)
		}
	}
	return names
}

// readFilter reads filterFlags.
func readFilter(cmd *cli.Command) (events.Filter, error) {
	toggle := func(name string) *bool {
		if !cmd.IsSet(name) {
			return nil
		}
		return new(cmd.Bool(name))
	}
	f := events.Filter{
		Search: cmd.String("search"), Session: cmd.String("session"), Runtime: cmd.String("runtime"), Label: cmd.StringSlice("label"),
		Attention: toggle("attention"), Open: toggle("open"), Unfinished: toggle("unfinished"),
	}
	var errs [6]error
	f.Delivery, errs[0] = listedFlag(cmd, "delivery", f.Delivery.Values())
	f.Outcome, errs[1] = listedFlag(cmd, "outcome", f.Outcome.Values())
	f.Finding, errs[2] = listedFlag(cmd, "finding", f.Finding.Values())
	f.Since, errs[3] = timeFlag(cmd, "since")
	f.Until, errs[4] = timeFlag(cmd, "until")
	f.Fault, errs[5] = listedFlag(cmd, "fault", f.Fault.Values())
	for _, name := range filtersGiven(cmd) {
		// An unset shell variable must not widen an export to everyone's chats.
		if cmd.Value(name) == "" || name == "search" && events.SearchPhrase(f.Search) == "" {
			return f, fmt.Errorf("--%s is empty; give it a value, or leave it out to match every turn", name)
		}
	}
	return f, errors.Join(errs[:]...)
}
