package audit

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// Summary counts turns, each once however many files tell of it.
type Summary struct {
	Count
	// Unsure counts the turns without a fault whose reply may have been out of date.
	Unsure        int
	Spent, Wasted events.Cost

	Faults   map[events.Fault]int
	Runtimes map[string]Count
	causes   map[Cause]int
}

// Count is a number of turns, and how many of them have a fault.
type Count struct{ Turns, Faulty int }

// Cause is one way in which a runtime's turns went wrong.
type Cause struct {
	Runtime  string
	Fault    events.Fault
	Sentence string
	// Turns counts those whose worst fault this is.
	Turns int
}

// count takes the number of turns that have each verdict.
func (s *Summary) count(verdicts []verdict, turns []int) {
	s.Faults, s.Runtimes, s.causes = map[events.Fault]int{}, map[string]Count{}, map[Cause]int{}
	for i, v := range verdicts {
		n, count := turns[i], s.Runtimes[v.runtime]
		if n == 0 {
			continue
		}
		s.Turns += n
		count.Turns += n
		faults := strings.Fields(v.faults)
		for _, f := range faults {
			s.Faults[events.Fault(f)] += n
		}
		if len(faults) > 0 {
			s.Faulty += n
			count.Faulty += n
			s.causes[Cause{Runtime: v.runtime, Fault: events.Fault(faults[0]), Sentence: generalCause(v.cause)}] += n
		} else if v.unsure {
			s.Unsure += n
		}
		s.Runtimes[v.runtime] = count
	}
}

// Causes lists the causes, the most common first.
func (s *Summary) Causes() []Cause {
	causes := slices.Collect(maps.Keys(s.causes))
	for i, c := range causes {
		causes[i].Turns = s.causes[c]
	}
	slices.SortFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Turns, a.Turns), cmp.Compare(a.Runtime, b.Runtime), cmp.Compare(a.Sentence, b.Sentence))
	})
	return causes
}

// position matches the part of a cause that points into one turn's log.
var position = regexp.MustCompile(` (at|after|from|since) event \d+`)

// generalCause makes the causes of turns that went wrong alike the same sentence.
func generalCause(cause string) string { return position.ReplaceAllString(cause, "") }
