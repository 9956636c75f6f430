// Package audit goes through many logs with no server, to find the turns that
// went wrong or that another policy would settle differently.
package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/replay"
)

// Report is what an audit found.
type Report struct {
	Coverage
	// Listed are the turns with a fault.
	Listed []*Entry
	// Turns counts every turn, each once however many files tell of it.
	Turns         int
	Spent, Wasted events.Cost
}

// Entry is one turn with a fault.
type Entry struct {
	File string `json:"file"`
	// Command shows the turn. The caller fills it in.
	Command string `json:"command"`
	events.Turn

	// Replayed has the turn's log, unless the options said NoLog.
	Replayed *replay.Result `json:"-"`
}

// account is what one file says of a turn. A healthy turn keeps only this much.
type account struct {
	id            identity
	events        int
	caveats       int
	running       bool
	updated       time.Time
	spent, wasted events.Cost
	entry         *Entry
}

// Run audits every log under the input's paths.
func Run(in Input, o replay.Options) Report {
	accounts, coverage := scan(in, func(path string, read logfile.Options) ([]account, error) {
		r := replay.New(o)
		read.Borrow = o.NoLog
		err := r.AddAll(logfile.Read(path, read))
		turns, unfinished := r.Results()
		err = cmp.Or(err, unfinished)
		var found []account
		for _, t := range turns {
			// A turn that was open at a bad line may have ended well after it.
			if v := t.View(); err == nil || !v.Open() {
				found = append(found, accountOf(path, t, &v, !o.NoLog))
			}
		}
		return found, err
	})

	report := Report{Coverage: coverage}
	for _, a := range distinct(accounts, func(a account) identity { return a.id }, account.better) {
		report.Turns++
		report.Spent, report.Wasted = report.Spent.Add(a.spent), report.Wasted.Add(a.wasted)
		if a.entry != nil {
			report.Listed = append(report.Listed, a.entry)
		}
	}
	return report
}

func accountOf(path string, t *replay.Result, v *events.Turn, keepLog bool) account {
	a := account{
		id: identify(v), events: v.Events, caveats: len(v.Caveats),
		running: v.Working(), updated: v.Updated, spent: v.Spent, wasted: v.Wasted,
	}
	if len(v.Faults) > 0 {
		a.entry = &Entry{File: path, Turn: *v}
		if keepLog {
			a.entry.Replayed = t
		}
	}
	return a
}

// better prefers the later account if either stops in the middle of an attempt.
// Otherwise it prefers the one that had to assume less, then the fuller one.
func (a account) better(b account) bool {
	switch {
	case (a.running || b.running) && !a.updated.Equal(b.updated):
		return a.updated.After(b.updated)
	case a.caveats != b.caveats:
		return a.caveats < b.caveats
	default:
		return a.events > b.events
	}
}

// Count returns how many of the listed turns have a fault.
func (r *Report) Count(f events.Fault) (n int) {
	for _, e := range r.Listed {
		if slices.Contains(e.Faults, f) {
			n++
		}
	}
	return n
}
