package audit

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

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

func (s *Summary) add(a *account) {
	if s.Runtimes == nil {
		s.Faults, s.Runtimes, s.causes = map[events.Fault]int{}, map[string]Count{}, map[Cause]int{}
	}
	runtime := a.runtime.Value()
	count := s.Runtimes[runtime]
	s.Turns++
	count.Turns++
	s.Spent = s.Spent.Add(events.Cost{Calls: int(a.calls), Usage: events.Usage{InputTokens: int(a.input), OutputTokens: int(a.output)}})
	if a.unsure {
		s.Unsure++
	}
	if a.details != nil {
		s.Wasted = s.Wasted.Add(a.wasted)
		for _, f := range a.faults {
			s.Faults[f]++
		}
		if len(a.faults) > 0 {
			s.Faulty++
			count.Faulty++
			s.causes[Cause{Runtime: runtime, Fault: a.faults[0], Sentence: a.cause.Value()}]++
		}
	}
	s.Runtimes[runtime] = count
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
