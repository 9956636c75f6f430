package settlement_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

func numbered(text string, part, parts int, status events.Status) events.Event {
	e := final(text, status)
	e.Part, e.Parts = part, parts
	return e
}

func (r *run) offers(text string) {
	r.t.Helper()
	if d := r.lastDecision(); d.Text != text || !d.Pending {
		r.t.Errorf("%s offers %q, pending %t; want %q", d.Code(), d.Text, d.Pending, text)
	}
}

func (r *run) shows(outcome events.Outcome, delivery events.Delivery, findings ...events.Finding) *run {
	r.t.Helper()
	if v := r.turn.View(); v.Outcome != outcome || v.Delivery != delivery || !slices.Equal(v.Findings, findings) {
		r.t.Errorf("the turn shows %q, %s, %v; want %q, %s, %v", v.Outcome, v.Delivery, v.Findings, outcome, delivery, findings)
	}
	return r
}

func TestPartsThatNobodySendsAreAskedFor(t *testing.T) {
	r := given(t, automatic, stop("One. Two. Three."), own(numbered("One.", 1, 3, events.StatusDelivered))).shows("", events.DeliveryPending)
	r.firesAfter(2*time.Minute, "deliver:rest").offers("Two. Three.")
	r.when(own(final("Two. Three.", events.StatusDelivered))).then("close:delivered/final")
}

func TestTheRestOfACodeBlockIsFencedAgain(t *testing.T) {
	r := given(t, automatic, stop("Run:\n```sh\nmake\n  make install\n```\nDone."))
	r.when(own(numbered("Run:\n```sh\nmake\n```", 1, 3, events.StatusDelivered)), own(numbered("```sh\n  make install\n```", 2, 3, events.StatusFailed)))
	r.then("deliver:resend").offers("```sh\n  make install\n```\nDone.")
}

func TestOnlyAMiddlePartIsResentWhenTheLastArrived(t *testing.T) {
	r := given(t, automatic, lastResponse(events.StopStop, "One. Two. Three."),
		own(final("One.", events.StatusDelivered)), own(final("Two.", events.StatusFailed)), own(final("Three.", events.StatusDelivered)))
	r.when(end(events.StatusOK)).then("deliver:resend").offers("Two.")
	r.when(own(final("Two.", events.StatusDelivered))).then("close:delivered/final")
}

func TestPiecesMayBeDressedOrAlikeButNotRepeated(t *testing.T) {
	r := given(t, automatic, stop("**Same** line. Same line. See [the log](https://example.com/log) for more."))
	r.when(own(final("<b>Same</b> line. (1/3)", events.StatusDelivered))).then("close:delivered/final")
	r.when(own(final("Same line. (2/3)", events.StatusDelivered)), own(final("See the log for more.", events.StatusDelivered))).then("")
	r.when(own(final("Same line.", ""))).then("suppress:already_delivered").shows(events.OutcomeDelivered, events.DeliveryDelivered)
}

func TestNoPieceFollowsAFinalThatIsWhole(t *testing.T) {
	const answer = "The run is over. It produced 42 rows, and none of them was empty."
	given(t, automatic, stop(answer), own(final("Done.", events.StatusDelivered))).when(own(final(answer, ""))).then("suppress:already_delivered")
	given(t, automatic, stop(answer), own(numbered("The run is over.", 1, 1, events.StatusDelivered))).
		when(own(final("It produced 42 rows,", ""))).then("suppress:already_delivered")
}

func TestAnAbridgedAnswerIsWhole(t *testing.T) {
	given(t, automatic, stop("The chart.\nMEDIA:/tmp/chart.png")).when(own(final("The chart.", events.StatusDelivered)), quiet(time.Hour)).
		then("close:delivered/final")
}

func TestAPartWithNoTextIsNeverResentEmpty(t *testing.T) {
	r := given(t, automatic, stop("The chart."), own(numbered("The chart.", 1, 2, events.StatusDelivered)))
	r.when(own(numbered("", 2, 2, events.StatusFailed))).then("fallback:undeliverable")
	r.when(notice(events.StatusDelivered)).then("alert:undeliverable close:notified/notice")

	given(t, toolOnly, response(send(final("", events.StatusFailed)))).when(stop("")).then("finalize:no_answer")
}

func TestAFailedFinalIsDisplacedByAnotherAnswerAndNotByProgress(t *testing.T) {
	failed := response(send(final("It has 42 rows.", events.StatusFailed)))
	given(t, toolOnly, failed, response(progress())).when(stop("")).then("deliver:resend").offers("It has 42 rows.")
	given(t, toolOnly, failed, response(send(events.Event{Text: "42.", Status: events.StatusDelivered}))).when(stop("")).then("close:delivered/unmarked_last")
	given(t, toolOnly, failed, response(send(final("42.", events.StatusDelivered)))).when(end(events.StatusOK)).then("close:delivered/final")
}

func TestAnAnswerOutlastsAnOutageOfAnHourAndNotOneOfADay(t *testing.T) {
	r := given(t, automatic, stop("Done."))
	for began := r.now; r.now.Sub(began) < 2*time.Hour; r.pass(r.lastDecision().After.Sub(r.now)) {
		r.when(own(final("Done.", events.StatusFailed))).then("deliver:resend")
	}
	r.when(own(final("Done.", events.StatusFailed))).then("close:unanswered/undeliverable")
}

func TestAPauseThatTheChannelAsksForIsNotTakenForNeglect(t *testing.T) {
	limited := events.Event{Final: new(false), Text: "Working.", Status: events.StatusFailed, RetryAfter: 600}
	r := given(t, automatic, own(limited)).when(stop("Done.")).then("deliver:closing_text")
	if d := r.lastDecision(); d.After.Sub(d.Time) != 10*time.Minute {
		t.Errorf("the deliver is for %s", d.After)
	}
	r.firesAfter(12*time.Minute, "alert:decision_ignored")
}

func TestABounceTakesBackTheOutcome(t *testing.T) {
	r := given(t, automatic, stop("Done."), own(final("Done.", events.StatusDelivered)))
	r.when(finish(events.StatusBounced)).then("deliver:resend").shows("", events.DeliveryMissing)
	r.when(finish(events.StatusDelivered)).then("").shows("", events.DeliveryMissing)
	r.when(own(events.Event{Final: new(true), Text: "Done.", Status: events.StatusFailed})).then("fallback:undeliverable")
	r.when(own(events.Event{Kind: events.KindNotice, Status: events.StatusFailed})).then("alert:undeliverable").
		shows(events.OutcomeUnanswered, events.DeliveryMissing)
}

func TestAnAnswerFromAnAttemptThatWasGivenUpStillGoesOut(t *testing.T) {
	r := given(t, automatic, quiet(time.Hour), notice(events.StatusDelivered)).shows(events.OutcomeNotified, events.DeliveryMissing)
	r.when(lastResponse(events.StopStop, "Done.")).then("deliver:unsent").offers("Done.")
	r.when(own(final("Done.", events.StatusDelivered))).then("").shows(events.OutcomeDelivered, events.DeliveryDelivered)
}

func TestTextBesideWorkIsNotTheAnswer(t *testing.T) {
	beside := say(events.Event{Type: events.ResponseEnded, Attempt: "id1", Response: "r", Stop: events.StopToolUse, Calls: new(1), Text: "Done."})
	given(t, automatic, beside, tool(events.EffectHousekeeping, events.StatusOK)).when(stop("")).then("deliver:unsent").offers("Done.")
	given(t, automatic, beside, work()).when(stop("")).then("finalize:no_answer")
	given(t, toolOnly, beside, tool(events.EffectHousekeeping, events.StatusOK)).when(stop("")).then("finalize:no_answer")
}

func TestADraftStaysOnlyIfItMayBeAllThatTheUserHas(t *testing.T) {
	draft := own(events.Event{Kind: events.KindDraft, Text: "It has", Status: events.StatusDelivered, Receipt: "77"})
	r := given(t, automatic, draft).when(stop("It has 42 rows.")).then("deliver:closing_text")
	if d := r.lastDecision(); d.Replaces != r.turn.StandingDrafts()[0].ID || d.Receipt != "77" {
		t.Errorf("the deliver takes over %q, message %q", d.Replaces, d.Receipt)
	}
	r.when(own(events.Event{Final: new(true), Status: events.StatusFailed}), notice(events.StatusDelivered)).
		then("fallback:undeliverable alert:undeliverable close:notified/notice")

	given(t, automatic, draft, quiet(time.Hour)).when(notice(events.StatusDelivered)).then("close:notified/notice")
	r = given(t, automatic, draft, end(events.StatusError)).when(notice(events.StatusDelivered)).then("close:notified/notice retract:abandoned")
	d := r.lastDecision()
	if r.when(say(events.Event{Type: events.SendFinished, Send: d.Send, Status: events.StatusRetracted})); d.Receipt != "77" || r.turn.Live() {
		t.Errorf("the retract of message %q left the turn live", d.Receipt)
	}
}

func TestASendToAnotherAddressIsNeverTheReply(t *testing.T) {
	astray := final("Done.", events.StatusDelivered)
	astray.Address = "thread-2"
	r := given(t, events.Event{Address: "thread-1"}, stop("Done.")).when(own(astray)).then("suppress:wrong_address")
	if d := r.shows("", events.DeliveryMissing, events.FindingWrongAddress).turn.Decision(1); !d.Pending || d.Address != "thread-1" {
		t.Errorf("the deliver is %+v", d)
	}
}

func TestATurnsSizeIsLinearInItsEvents(t *testing.T) {
	size := func(yields int) int {
		r := given(t, toolOnly)
		for i := range yields {
			wait := fmt.Sprint("w", i)
			r.when(response(send(events.Event{Final: new(false), Text: wait + strings.Repeat("x", 2<<10), Status: events.StatusDelivered})),
				say(events.Event{Type: events.WaitStarted, Wait: wait, Kind: events.KindChild}), end(events.StatusYielded),
				say(events.Event{Type: events.WaitEnded, Wait: wait}), attempt(events.Event{Decision: i + 1}))
		}
		text, err := events.Marshal(r.turn.View())
		if err != nil {
			t.Fatal(err)
		}
		return len(text)
	}
	if small, large := size(35), size(140); small > 128<<10 || large > 4*small {
		t.Errorf("35 yields take %d bytes, and 140 take %d", small, large)
	}
}
