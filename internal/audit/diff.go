package audit

import (
	"errors"
	"fmt"

	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/replay"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// Diff is what another policy would change.
type Diff struct {
	Coverage
	Turns   int
	Changes []*Change
}

// Change is one turn that the other policy would settle differently.
type Change struct {
	File string `json:"file"`
	replay.Difference
	// Command shows the turn under the other policy. The caller fills it in.
	Command string `json:"command"`
}

type comparison struct {
	id      identity
	caveats int
	change  *Change
}

// Compare replays every log twice. An exported turn is compared with its
// recorded policy, and any other turn with base.
func Compare(in Input, base, other *settlement.Policies) Diff {
	comparisons, coverage := scan(in, func(f logfile.File, read logfile.Options, _ int) ([]comparison, error) {
		was, would, err := replayTwice(f.Path, read, base, other)
		if err != nil {
			return nil, err
		}
		found := make([]comparison, len(was))
		for i := range was {
			before := was[i].View()
			found[i] = comparison{id: identify(&before), caveats: len(before.Caveats)}
			if d := replay.Compare(before.Key(), before.Decisions, would[i].View().Decisions); d != nil {
				found[i].change = &Change{File: f.Path, Difference: *d}
			}
		}
		return found, nil
	})

	diff := Diff{Coverage: coverage}
	for _, c := range distinct(comparisons, func(c comparison) identity { return c.id }, func(a, b comparison) bool { return a.caveats < b.caveats }) {
		if diff.Turns++; c.change != nil {
			diff.Changes = append(diff.Changes, c.change)
		}
	}
	return diff
}

// replayTwice reads the file once, since it may be standard input.
func replayTwice(path string, read logfile.Options, base, other *settlement.Policies) (was, would []*replay.Result, err error) {
	before := replay.New(replay.Options{Fallback: base, NoLog: true})
	after := replay.New(replay.Options{Policies: other, NoLog: true})
	for r, err := range logfile.Read(path, read) {
		if err != nil {
			return nil, nil, err
		}
		twin := r
		if r.Event != nil {
			twin.Event = new(*r.Event)
		}
		if err := errors.Join(before.Add(r), after.Add(twin)); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if was, err = before.Results(); err == nil {
		would, err = after.Results()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return was, would, nil
}
