package settlement

import (
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Rules is a rulebook that a test can change.
type Rules struct {
	book     rulebook
	policies *Policies
}

// RulesWithout returns the rules, less the rows of those names.
func RulesWithout(names ...string) *Rules {
	r := &Rules{*rules, DefaultPolicies()}
	for _, list := range r.lists() {
		*list = slices.DeleteFunc(slices.Clone(*list), func(row rule) bool { return slices.Contains(names, row.name) })
	}
	r.book.timers = slices.DeleteFunc(slices.Clone(timers), func(row timer) bool { return slices.Contains(names, string(row.name)) })
	return r
}

func (r *Rules) lists() []*[]rule {
	b := &r.book
	return []*[]rule{&b.admission, &b.adoption, &b.claims, &b.revival, &b.reactions, &b.release, &b.settlement, &b.afterClose}
}

// Names returns the rows of each list in order, and last those of the timers.
func (r *Rules) Names() [][]string {
	var all [][]string
	for _, list := range r.lists() {
		var names []string
		for _, row := range *list {
			names = append(names, row.name)
		}
		all = append(all, names)
	}
	var names []string
	for _, row := range r.book.timers {
		names = append(names, string(row.name))
	}
	return append(all, names)
}

func (r *Rules) Step(t *projector.Turn, e *events.Event, log []events.Record) ([]events.Record, error) {
	return r.book.step(t, e, r.policies, log)
}

func (r *Rules) Deadline(t *projector.Turn) (time.Time, bool) {
	next, c := r.book.nextTimer(t)
	return c.due(), next != nil
}
