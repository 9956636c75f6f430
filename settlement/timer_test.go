package settlement_test

import (
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// firesAfter checks that nothing is decided a moment before the deadline.
func (r *run) firesAfter(d time.Duration, want string) *run {
	r.t.Helper()
	return r.when(quiet(d - time.Millisecond)).then("").when(quiet(time.Millisecond)).then(want)
}

var waitStarts = say(events.Event{Type: events.WaitStarted, Wait: "w"})

func TestEachStateHasItsDeadline(t *testing.T) {
	given(t, automatic).firesAfter(30*time.Minute, "cancel:idle")
	given(t, automatic, waitStarts).firesAfter(24*time.Hour, "cancel:wait_expired")
	given(t, automatic, response(tool(events.EffectWrite, ""))).firesAfter(time.Hour, "cancel:tool_timeout").firesAfter(2*time.Minute, "fallback:failed")
	given(t, automatic, lastResponse(events.StopStop, "Done.")).firesAfter(2*time.Minute, "cancel:no_end deliver:closing_text")
	given(t, toolOnly, response(send(final("Done.", events.StatusDelivered)))).firesAfter(2*time.Minute, "close:delivered/final")
}

func TestAStallAlertsOnceAndDoesNotPutOffTheCancel(t *testing.T) {
	r := given(t, toolOnly, response(progress())).firesAfter(45*time.Second, "alert:stalled")
	if state := r.turn.Latest.State; state != events.StateStalled {
		t.Errorf("the attempt is %s", state)
	}
	r.firesAfter(30*time.Minute-45*time.Second, "cancel:idle")

	given(t, toolOnly, response(progress()), response(work())).when(quiet(10 * time.Minute)).then("")
}

func TestARepeatDoesNotRestartATimer(t *testing.T) {
	given(t, automatic, waitStarts, quiet(time.Hour), waitStarts).firesAfter(23*time.Hour, "cancel:wait_expired")
}

func TestASuppressedOwnSendDoesNotRestartATimer(t *testing.T) {
	given(t, automatic, quiet(time.Minute), own(final("NO_REPLY", ""))).firesAfter(29*time.Minute, "cancel:idle")
}

func TestASendInFlightBecomesUnknown(t *testing.T) {
	given(t, automatic, stop("Done."), own(final("Done.", ""))).
		firesAfter(2*time.Minute, "reconcile:send_unknown").firesAfter(2*time.Minute, "close:unknown/send_unknown")
}

func TestASendFromAStaleAttemptGetsItsTimeToBeReconciled(t *testing.T) {
	given(t, automatic, stop("Done."), attempt(events.Event{Decision: 7}), send(final("Done.", ""))).
		firesAfter(2*time.Minute, "reconcile:send_unknown").firesAfter(2*time.Minute, "close:unknown/send_unknown")
}

func TestAPromisedRetryThatNeverComes(t *testing.T) {
	given(t, automatic, ended(events.Event{Status: events.StatusError, WillRetry: true})).firesAfter(2*time.Minute, "fallback:failed")
}

func TestAYieldEndsWhenItsWaitRunsOut(t *testing.T) {
	given(t, automatic, waitStarts, end(events.StatusYielded)).firesAfter(24*time.Hour, "continue:resumed")
}

func TestTheTurnLimitKeepsAReply(t *testing.T) {
	const policy = `turn_limit = "4m"`
	givenPolicy(t, policy, automatic).firesAfter(4*time.Minute, "cancel:expired close:unanswered/expired")
	givenPolicy(t, policy, automatic, own(final("Done.", events.StatusDelivered))).firesAfter(4*time.Minute, "cancel:expired close:delivered/final")
}

func TestACancelOutlivesTheCloseForAWhile(t *testing.T) {
	r := given(t, automatic, say(events.Event{Type: events.TurnCancelled}))
	if r.when(quiet(2*time.Minute - time.Millisecond)); !r.turn.Decision(1).Pending {
		t.Error("the cancel lapsed early")
	}
	if r.when(quiet(time.Millisecond)); r.turn.Decision(1).Pending || r.turn.Live() {
		t.Error("the cancel never lapsed")
	}
}
