package settlement_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

// The scenarios in testdata cover the common paths. These cover the edges, and
// what a decision carries beside its code.

func TestProgressIsTheReplyOnlyIfNothingFollowedIt(t *testing.T) {
	given(t, toolOnly, response(work()), response(progress())).when(stop("")).then("close:delivered/progress_last")

	for why, lines := range map[string][]line{
		"exec finished at event 8, after the progress":                   {response(progress()), response(work())},
		"exec finished at event 5, in the same response as the progress": {response(work(), progress())},
		"exec, started at event 4, has not finished":                     {response(tool(events.EffectRead, "")), response(progress())},
		"event 3 announced 2 calls and only 1 were reported":             {response(progress(), func(*run) {})},
	} {
		d := given(t, toolOnly, lines...).when(stop("")).then("finalize:no_answer").lastDecision()
		if d.WhyNot != "not promoted: "+why || !slices.Equal(d.Sent, []string{"Started."}) {
			t.Errorf("why not %q with %q sent, want %q", d.WhyNot, d.Sent, why)
		}
	}
}

func TestDeliverCarriesTheTextWithoutTheToken(t *testing.T) {
	r := given(t, automatic).when(stop("It has 42 rows.\nNO_REPLY")).then("deliver:closing_text")
	if d := r.lastDecision(); d.Text != "It has 42 rows." || !d.Pending {
		t.Errorf("got %+v", d)
	}
	if logged := r.log[len(r.log)-1].Decision; logged.Text != "" || logged.TextFrom != 3 {
		t.Errorf("the log has %+v, want the text by position only", logged)
	}
	if r.when(own(final("It has 42 rows.", ""))); r.lastDecision().Pending || !slices.Equal(r.answer.Granted, []string{r.last}) {
		t.Errorf("after the claim: %+v, granted %v", r.lastDecision(), r.answer.Granted)
	}
}

func TestResendsBackOffAndRunOut(t *testing.T) {
	r := givenPolicy(t, "max_sends = 8", automatic, stop("Done."))
	for _, seconds := range []time.Duration{2, 4, 8, 16, 32, 60, 60} {
		d := r.when(own(final("", events.StatusFailed))).then("deliver:resend").lastDecision()
		if d.After.Sub(d.Time) != seconds*time.Second || d.Send != r.last || d.Text != "Done." {
			t.Errorf("want %d s and the text again, got %+v", seconds, d)
		}
	}
	r.when(own(final("", events.StatusFailed))).then("close:unanswered/undeliverable")
}

func TestAnUnsureFinalIsResentOnlyOnceItHasFailed(t *testing.T) {
	r := given(t, automatic, stop("Done.")).when(own(final("Done.", events.StatusPartial))).then("reconcile:send_unknown")
	r.when(finish(events.StatusUnknown)).then("").when(finish(events.StatusFailed)).then("deliver:resend")
	if r.turn.Decision(2).Pending {
		t.Error("the reconcile is still pending")
	}
}

func TestAnUnsureNoticeCountsAsDelivered(t *testing.T) {
	given(t, automatic, end(events.StatusError)).when(notice(events.StatusUnknown)).then("alert:send_unknown close:notified/notice")
	given(t, automatic, end(events.StatusError)).when(notice(events.StatusFailed)).then("fallback:resend")
}

func TestANoticeDuringTheAttemptReplacesTheFallback(t *testing.T) {
	given(t, automatic, notice(events.StatusDelivered)).when(end(events.StatusError)).then("close:notified/notice")
	given(t, automatic, notice(events.StatusUnknown), finish(events.StatusFailed)).when(end(events.StatusError)).then("fallback:failed")
}

func TestAConsumedInputIsOwedItsOwnAnswer(t *testing.T) {
	steer := say(events.Event{Type: events.InputConsumed, Input: "m2"})
	given(t, optional).when(stop("")).then("close:silent/not_owed")
	given(t, optional, steer).when(stop("")).then("continue:empty")

	answered := response(send(final("Yes.", events.StatusDelivered)), work())
	given(t, toolOnly, answered, steer).when(response(send(final("Yes.", events.StatusDelivered)))).then("release:final")
	given(t, toolOnly, answered).when(response(send(final("Yes.", "")))).then("suppress:already_sent release:final")
}

func TestAFinalFromBeforeAReopenIsNotTheReply(t *testing.T) {
	r := given(t, automatic, own(final("Old.", "")), say(events.Event{Type: events.InputConsumed, Input: "m2"}))
	r.when(finish(events.StatusUnknown), finish(events.StatusDelivered), stop("New.")).then("reconcile:send_unknown deliver:closing_text")
}

func TestAProviderErrorIsNoSuccess(t *testing.T) {
	given(t, automatic, lastResponse(events.StopError, "half")).when(end(events.StatusOK)).then("fallback:failed")
	given(t, automatic, lastResponse(events.StopRefusal, "")).when(ended(events.Event{Status: events.StatusOK, Retryable: true})).then("retry:failed")
	given(t, automatic, lastResponse(events.StopRefusal, "I cannot.")).when(end(events.StatusOK)).then("deliver:closing_text")
	given(t, optional).when(end(events.StatusError)).then("close:unanswered/failed")
}

func TestAFinalizerClosesTheOtherBudgets(t *testing.T) {
	failure := ended(events.Event{Status: events.StatusError, Retryable: true})
	given(t, automatic, response(work())).when(failure).then("continue:interrupted")
	given(t, automatic, response(work()), stop(""), attempt(events.Event{Decision: 1})).when(failure).then("fallback:failed")
}

func TestUnaskedFinalizersCount(t *testing.T) {
	finalizer := attempt(events.Event{Purpose: events.PurposeFinalizer})
	given(t, automatic, stop(""), finalizer).when(stop("")).then("finalize:no_answer").when(finalizer, stop("")).then("fallback:no_answer")
}

func TestOneWorkerCarriesOutADecision(t *testing.T) {
	r := given(t, toolOnly, response(work()), stop("")).when(attempt(events.Event{Decision: 1})).then("")
	winner := r.attempt
	if !slices.Equal(r.answer.Granted, []string{winner}) {
		t.Errorf("granted %v", r.answer.Granted)
	}
	if r.when(attempt(events.Event{Decision: 1})).then("cancel:stale"); len(r.answer.Granted) > 0 || !r.lastDecision().Pending {
		t.Errorf("granted %v, with %+v", r.answer.Granted, r.lastDecision())
	}
	if r.when(end(events.StatusAborted)).then(""); r.lastDecision().Pending {
		t.Error("the cancel is pending after the attempt ended")
	}
	// The winner named no purpose, and is a finalizer because its decision was.
	r.attempt = winner
	r.when(stop("Done.")).then("deliver:closing_text")
}

func TestAnUnclaimedRepeatIsAFindingAndNoDecision(t *testing.T) {
	r := given(t, automatic, response(progress()), lastResponse(events.StopStop, "Other."), end(events.StatusOK))
	r.when(say(events.Event{Type: events.SendFinished, Send: "o1", Final: new(true), Text: " Started. ", Status: events.StatusDelivered}))
	if v := r.then("close:delivered/already_sent").turn.View(); !slices.Equal(v.Findings, []events.Finding{events.FindingDuplicateReply}) || v.Posts != 2 {
		t.Errorf("findings %v, %d posts", v.Findings, v.Posts)
	}
}

func TestAStoppedTurnRequeuesNothing(t *testing.T) {
	added, stopped := say(events.Event{Type: events.InputAdded, Input: "m2"}), say(events.Event{Type: events.TurnCancelled})
	given(t, automatic, added).when(stopped).then("cancel:turn_cancelled close:cancelled/cancelled")
	given(t, automatic, added, own(final("Done.", events.StatusDelivered))).when(stopped).
		then("cancel:turn_cancelled requeue:unconsumed close:delivered/final")
}

func TestEarlierTextsFitInOneMessage(t *testing.T) {
	r := given(t, toolOnly)
	for _, letter := range []string{"a", "b", "c"} {
		r.when(response(send(events.Event{Final: new(false), Text: strings.Repeat(letter, 100<<10), Status: events.StatusDelivered}), work()))
	}
	if sent := r.when(stop("")).lastDecision().Sent; len(sent) != 2 || sent[0][0] != 'b' || sent[1][0] != 'c' {
		t.Errorf("got %d texts, want the last two", len(sent))
	}
}
