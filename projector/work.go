package projector

import (
	"cmp"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// work is what the turn has done so far.
type work struct {
	done bool
	// writes counts the tools that changed something, and effects the sends and
	// inputs that a retry would repeat or lose.
	writes, effects int
	// learned is the position of the last news, other than a failed message to the user.
	learned int
	// short holds the responses with unreported calls, in order of their start.
	short []*Response

	// ended is the background work, and the children, whose end the model has not
	// seen. A follow_up has been asked for the first of them, up to asked.
	ended []events.Work
	asked int
	// lastEnded is where the last of them ended, and open counts the background tools that have yet to.
	lastEnded, open int
	// reports counts those that the turn may still make.
	reports int
}

func (w *work) findShort(r *Response) (int, bool) {
	return slices.BinarySearchFunc(w.short, r.Start, func(r *Response, start int) int { return cmp.Compare(r.Start, start) })
}

// DoneWork reports whether the turn had any tool, tool send or announced call.
func (t *Turn) DoneWork() bool { return t.work.done }

// MayHaveWritten reports whether the turn ran a write, or made a call that nobody reported.
func (t *Turn) MayHaveWritten() bool { return t.work.writes > 0 || len(t.work.short) > 0 }

// HadEffects reports whether running the input again could repeat or lose anything.
func (t *Turn) HadEffects() bool { return t.work.effects > 0 || t.MayHaveWritten() }

// OpenCalls returns the tools whose result nobody has reported.
func (t *Turn) OpenCalls() []events.Work {
	var open []events.Work
	for a := range t.attempts.all {
		if a.OpenTools == 0 {
			continue
		}
		for c := range a.tools.all {
			if c.Open() {
				open = append(open, events.Work{Attempt: a.ID, Call: c.ID, Name: c.Name})
			}
		}
	}
	return open
}

// UnseenWork returns the background work whose end the model has not seen, if
// there is any that no follow_up has named.
func (t *Turn) UnseenWork() []events.Work {
	if t.work.asked == len(t.work.ended) {
		return nil
	}
	return t.work.ended
}

// openWork counts the background work and the children whose end may bring a follow_up.
func (t *Turn) openWork() int {
	if t.Stopped != 0 {
		return 0
	}
	n := t.work.open
	for _, w := range t.openWaits {
		if w.owesReport() {
			n++
		}
	}
	return n
}

// ReportDue reports whether a closed turn may say more: some work has ended
// unreported, or its reply was only promoted and news has overtaken it.
func (t *Turn) ReportDue() bool {
	return !t.Open() && t.Stopped == 0 && (t.work.reports > 0 || t.Reply != nil && t.Reply.Overtaken != 0)
}

func (t *Turn) noteWorkEnded(w events.Work) {
	t.work.ended, t.work.lastEnded = append(t.work.ended, w), t.position
}

// noteCutShort takes the calls that died with an attempt for ended work. If a
// reply went out beside them, it may be only the first half of one.
func (t *Turn) noteCutShort(a *Attempt) {
	if a.Died() && (a.OpenTools > 0 || a.Response != nil && a.Response.Short()) {
		t.noteWorkEnded(events.Work{Attempt: a.ID, Status: events.StatusUnknown})
	}
}

// noteSeen forgets the ended work, if whatever was written at a position could know of all of it.
// Work that ends during a report is still granted its own.
func (t *Turn) noteSeen(position int) {
	w := &t.work
	if position <= w.lastEnded {
		return
	}
	if t.Reporting {
		w.askForReports()
	}
	w.ended, w.asked = nil, 0
}

func (w *work) askForReports() {
	w.reports += len(w.ended) - w.asked
	w.asked = len(w.ended)
}

// postponeReports makes a follow_up due again at the next close.
func (w *work) postponeReports() {
	w.reports, w.asked = max(w.reports-w.asked, 0), 0
}

func (t *Turn) beginReport() {
	t.Reporting, t.Spent = true, Budgets{}
	t.work.reports = max(t.work.reports-1, 0)
	t.work.effects++
	t.Channel.IdleNotice, t.Channel.FailedNotice, t.delivery.notices = nil, nil, nil

	// The event in hand may be the report itself, or the response that wrote it.
	d := &t.delivery
	if d.reportFrom = t.position; d.unjudged != nil {
		d.reportFrom = d.unjudged.written
	}
	if d.written < d.reportFrom {
		d.overruled, t.Unsent = d.written, 0
	}
	t.Reply, d.former, d.formerParts = nil, t.Reply, slices.Clone(d.parts)
}
