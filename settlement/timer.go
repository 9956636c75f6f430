package settlement

import (
	"fmt"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Deadline returns when the turn next needs a tick, if it needs one. A tick
// fires one timer, so ask again after stepping it.
func Deadline(t *projector.Turn) (time.Time, bool) {
	next, c := rules.nextTimer(t)
	return c.due(), next != nil
}

// timer is one deadline.
type timer struct {
	name events.Timer
	// phase is the one in which it runs. With none, it runs while the turn is open.
	phase events.Phase
	// clock returns the zero countdown if the timer is not running.
	clock func(*projector.Turn) countdown
	// fire does what the timer's mark does not do by itself, if anything.
	fire func(*step, alarm)
}

type countdown struct {
	from  time.Time
	limit events.Duration
	// attempt and send are what it concerns, for the mark.
	attempt string
	send    *projector.Send
}

func (c countdown) due() time.Time { return c.from.Add(time.Duration(c.limit)) }

// alarm is a countdown that has run out.
type alarm struct {
	countdown
	// since is the event that the quiet began at, and quiet says so in words.
	since int
	quiet string
}

// timers: the earliest deadline fires, and on a tie the upper row.
var timers = []timer{
	{events.TimerSendOverdue, "", sendInFlight, nil},
	{events.TimerTurnExpired, "", sinceOpening, expire},
	{events.TimerStopOverdue, events.PhaseRunning, whileStopping, endUnreported},
	{events.TimerRestart, events.PhaseRunning, whileContested, restart},
	{events.TimerWaitExpired, events.PhaseRunning, whileWaiting, cancelFor(events.ReasonWaitExpired, "A wait stayed open with nothing happening ")},
	{events.TimerToolOverdue, events.PhaseRunning, whileWorking, cancelFor(events.ReasonToolTimeout, "A call stayed open with nothing happening ")},
	{events.TimerEndOverdue, events.PhaseRunning, whileAnswered, endAnswered},
	{events.TimerStall, events.PhaseRunning, afterProgress, stall},
	{events.TimerIdle, events.PhaseRunning, whileThinking, cancelFor(events.ReasonIdle, "The attempt showed no sign of life ")},
	{events.TimerPartOverdue, events.PhaseSending, betweenParts, nil},
	{events.TimerReconcileOverdue, events.PhaseReconciling, toAct, closeUnknown},
	{events.TimerDecisionIgnored, "", whileAwaited, alertIgnored},
	{events.TimerRecoveryStale, events.PhaseRecovering, whileIgnored, abandonRecovery},
	{events.TimerRetryOverdue, events.PhaseRetrying, toAct, nil},
	{events.TimerYieldExpired, events.PhaseYielded, forWaits, nil},
	{events.TimerSettleOverdue, events.PhaseSettling, toAct, nil},
	{events.TimerNeverStarted, "", beforeFirstAttempt, neverStarted},
	{events.TimerStatus, "", sinceLastWord, askForStatus},
	{events.TimerCancelLapsed, events.PhaseClosed, cancelPending, nil},
	{events.TimerDecisionLapsed, events.PhaseClosed, decisionPending, nil},
}

func (b *rulebook) nextTimer(t *projector.Turn) (next *timer, earliest countdown) {
	if !t.Live() {
		return nil, countdown{}
	}
	for i := range b.timers {
		row := &b.timers[i]
		if row.phase != t.Phase && (row.phase != "" || !t.Open()) {
			continue
		}
		if c := row.clock(t); c.limit > 0 && (next == nil || c.due().Before(earliest.due())) {
			next, earliest = row, c
		}
	}
	return next, earliest
}

// fire carries out the earliest timer, if the tick has reached it.
func (s *step) fire() {
	next, c := s.book.nextTimer(s.Turn)
	if next == nil || c.due().After(s.Now) {
		return
	}
	// The mark may restart the quiet time, so read where it began first.
	a := alarm{c, s.QuietFrom, fmt.Sprintf("for %s after event %d", brief(c.limit), s.QuietFrom)}
	m := events.Mark{Kind: events.MarkTimer, Timer: next.name, Attempt: c.attempt}
	if c.send != nil {
		m.Attempt, m.Send = c.send.AttemptID(), c.send.ID
	}
	s.rule = string(next.name)
	if s.mark(m); s.err == nil && next.fire != nil {
		next.fire(s, a)
	}
}

func cancelFor(reason events.Reason, explanation string) func(*step, alarm) {
	return func(s *step, a alarm) { s.cancel(s.Latest, reason, explanation+a.quiet+".", a.since) }
}

func expire(s *step, a alarm) {
	s.cancel(s.Latest, events.ReasonExpired, fmt.Sprintf("The turn has been open for %s, which is its limit.", brief(a.limit)), 1)
	s.closeAtOnce(events.OutcomeUnanswered, events.ReasonExpired, fmt.Sprintf("The turn had no reply within its limit of %s.", brief(a.limit)))
}

func endUnreported(s *step, _ alarm) {
	status := events.StatusTimeout
	if s.Latest.State == events.StateReleased {
		status = events.StatusOK
	}
	s.countAsEnded(s.Latest, status, "")
}

func restart(s *step, a alarm) {
	s.loseAttempt(events.ReasonRestarted,
		fmt.Sprintf("The attempt showed no life for %s after a second start, so its runtime has restarted.", brief(a.limit)))
}

func endAnswered(s *step, a alarm) {
	s.cancel(s.Latest, events.ReasonNoEnd, "The model stopped, but the attempt did not end "+a.quiet+".", s.Latest.Response.End, a.since)
	s.countAsEnded(s.Latest, events.StatusOK, "")
}

func stall(s *step, a alarm) {
	d := because(events.Alert, events.ReasonStalled,
		fmt.Sprintf("The user was told at event %d that more is coming, and nothing happened %s.", a.send.Start, a.quiet), a.send.Start, a.since)
	d.Attempt = s.Latest.ID
	if s.decide(d); s.Policy.OnStall == events.OnStallResume {
		s.cancel(s.Latest, events.ReasonStalled, "The attempt stalled, and the policy says to resume it.", a.since)
	}
}

func closeUnknown(s *step, a alarm) {
	if s.deliverNewerThan(s.PendingFinal().Origin()) {
		return
	}
	s.close(events.OutcomeUnknown, events.ReasonSendUnknown, "Nobody said whether the reply arrived "+a.quiet+".", s.PendingFinal().Start, a.since)
}

func alertIgnored(s *step, a alarm) {
	s.decide(because(events.Alert, events.ReasonDecisionIgnored,
		fmt.Sprintf("The runtime did not carry out decision %d (%s) %s.", s.Awaited.Number, s.Awaited.Kind, a.quiet), s.Awaited.Cause, a.since))
}

func abandonRecovery(s *step, a alarm) {
	s.giveUp(fmt.Sprintf("No attempt carried out decision %d %s", s.Awaited.Number, a.quiet), "not awaited longer: the user has moved on", s.Awaited.Cause)
}

func neverStarted(s *step, a alarm) {
	what := "No attempt started " + a.quiet
	s.decide(because(events.Alert, events.ReasonNeverStarted, what+".", a.since))
	if s.Expect() == events.ExpectOptional {
		s.close(events.OutcomeSilent, events.ReasonNotOwed, what+", and no reply was owed.", 1)
	} else if s.Queued() || !s.recover(because(events.Retry, events.ReasonNeverStarted, what+", so the input is to run now.", 1)) {
		s.giveUp(what, "not run: the turn is still queued, or max_retries is spent", 1)
	}
}

func askForStatus(s *step, a alarm) {
	s.askToSend(because(events.StatusLine, events.ReasonQuiet,
		fmt.Sprintf("The user has heard nothing for %s, and is to be told that the work goes on.", brief(a.limit))))
}

// brief writes a limit as a policy file would: 2m, not 2m0s.
func brief(limit events.Duration) string {
	switch d := time.Duration(limit); {
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return d.String()
	}
}
