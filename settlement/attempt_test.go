package settlement_test

import (
	"slices"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

var (
	redelivery = attempt(events.Event{Input: "turn"})
	lost       = say(events.Event{Type: events.WorkerLost, Worker: "w"})
	background = tool(events.EffectWrite, events.StatusBackground)
)

// as makes the following lines those of an earlier attempt.
func as(attempt string) line { return func(r *run) { r.attempt = attempt } }

func ends(call string) line {
	return say(events.Event{Type: events.ToolFinished, Attempt: "id1", Call: call, Status: events.StatusOK})
}

func onWorker(t *testing.T, lines ...line) *run {
	t.Helper()
	r := newRun(t, `status_after = "0s"`).when(say(events.Event{Type: events.TurnStarted, Worker: "w"})).when(lines...)
	r.checked = r.turn.Decided()
	return r
}

func TestARunThatShowsLifeAfterASecondStartIsLeftAlone(t *testing.T) {
	busy := response(tool(events.EffectWrite, ""))
	given(t, automatic, busy, redelivery, say(events.Event{Type: events.Activity})).when(quiet(30 * time.Minute)).then("")
	given(t, automatic, redelivery).firesAfter(2*time.Minute, "cancel:restarted retry:restarted")

	r := given(t, automatic, busy, redelivery).firesAfter(2*time.Minute, "cancel:restarted continue:restarted")
	if work := r.lastDecision().Work; !slices.Equal(work, []events.Work{{Attempt: "id1", Call: "id3", Name: "exec"}}) {
		t.Errorf("the calls with no result are %v", work)
	}
}

func TestARuntimeThatGoesOnAfterARefusalIsFollowed(t *testing.T) {
	r := given(t, automatic).when(redelivery).then("cancel:already_running").when(stop("Done.")).then("deliver:closing_text")
	r.when(own(final("Done.", events.StatusDelivered))).then("close:delivered/final").shows(events.OutcomeDelivered, events.DeliveryDelivered)
	if r.turn.Attempt("id1").Running() || r.turn.Live() {
		t.Error("the first attempt, or the refusal, is left over")
	}
}

func TestARuntimeThatObeysLateDoesNotCostTheFirstRun(t *testing.T) {
	given(t, automatic, redelivery, response(work())).when(end(events.StatusAborted)).then("").
		when(as("id1"), stop("Done.")).then("deliver:closing_text")
}

func TestARedeliveryIsNotTakenForAWakeUp(t *testing.T) {
	promised := []line{response(background), stop("Started."), own(final("Started.", events.StatusDelivered)), ends("id3")}
	given(t, automatic, promised...).when(redelivery).then("cancel:turn_closed")
	given(t, automatic, promised...).when(attempt(events.Event{})).then("")
	given(t, automatic, stop("Done.")).when(redelivery).then("cancel:delivery_pending")
}

func TestEachPieceOfWorkGetsOneReport(t *testing.T) {
	r := given(t, automatic, response(background, background), stop("Started."), own(final("Started.", events.StatusDelivered)))
	r.when(ends("id3")).then("follow_up:work_ended").when(attempt(events.Event{Decision: 3}), stop("NO_REPLY")).then("")
	r.shows(events.OutcomeDelivered, events.DeliveryDelivered).when(ends("id4")).then("follow_up:work_ended")
	r.when(own(final("Started.", ""))).then("suppress:already_sent").when(own(final("Both ran.", events.StatusDelivered))).then("")
	r.when(own(final("They both ran.", ""))).then("suppress:already_delivered").shows(events.OutcomeDelivered, events.DeliveryDelivered)
}

func TestAFollowUpLapsesQuietly(t *testing.T) {
	r := given(t, automatic, response(background), stop("Started."), own(final("Started.", events.StatusDelivered)), ends("id3"))
	if r.when(quiet(30 * time.Minute)).then(""); r.lastDecision().Pending || r.turn.Live() {
		t.Error("the follow_up is still pending")
	}
}

func TestAReportThatFailsAlertsAndKeepsTheReply(t *testing.T) {
	given(t, automatic, response(background), stop("Started."), own(final("Started.", events.StatusDelivered)), ends("id3")).
		when(attempt(events.Event{Decision: 3}), end(events.StatusError)).then("alert:failed").shows(events.OutcomeDelivered, events.DeliveryDelivered)
}

func TestALostWorkersTurnGoesOnElsewhere(t *testing.T) {
	start := attempt(events.Event{Worker: "w"})
	onWorker(t).when(lost).then("retry:worker_lost")
	onWorker(t, start).when(lost).then("cancel:worker_lost retry:worker_lost")
	onWorker(t, start, lastResponse(events.StopStop, "Done.")).when(lost).then("cancel:worker_lost deliver:closing_text")
	onWorker(t, attempt(events.Event{Worker: "other"})).when(lost).then("")

	r := onWorker(t, start, response(tool(events.EffectWrite, ""))).when(redelivery, quiet(5*time.Hour)).then("cancel:already_running")
	r.when(lost).then("cancel:worker_lost continue:worker_lost")
	if r.when(as("id1"), send(final("Done.", ""))).then("suppress:worker_lost"); r.answer.Decisions[0].Reason != events.ReasonWorkerLost || r.answer.Decisions[0].Kind != events.Cancel {
		t.Errorf("the paused worker is told %s", codesOf(r.answer.Decisions))
	}
}

func TestAWorkerThatIsCutOffAndPostsAnywayIsAFinding(t *testing.T) {
	r := onWorker(t, attempt(events.Event{Worker: "w"}), lost, attempt(events.Event{Decision: 2}), stop("Done."), own(final("Done.", events.StatusDelivered)))
	r.when(as("id1"), send(final("Finished.", events.StatusDelivered))).shows(events.OutcomeDelivered, events.DeliveryDelivered, events.FindingDuplicateReply)
}

func TestAStatusLineIsDueOnceAndPutsOffNothing(t *testing.T) {
	line := own(events.Event{Decision: 1, Text: "Still working.", Status: events.StatusDelivered})
	givenPolicy(t, "", automatic).firesAfter(5*time.Minute, "status:quiet").when(line).firesAfter(25*time.Minute, "cancel:idle")
	givenPolicy(t, "", automatic, quiet(4*time.Minute), response(progress(), tool(events.EffectRead, ""))).firesAfter(5*time.Minute, "status:quiet")
	givenPolicy(t, "", optional).when(quiet(10 * time.Minute)).then("")
	givenPolicy(t, "", automatic, waitStarts).when(quiet(time.Hour), say(events.Event{Type: events.WaitEnded, Wait: "w"})).
		firesAfter(5*time.Minute, "status:quiet")
}

func TestAQueuedTurnIsNotRunOutOfTurn(t *testing.T) {
	r := onWorker(t, say(events.Event{Type: events.WaitStarted, Wait: "q", Kind: events.KindQueued})).when(quiet(5 * time.Hour)).then("")
	r.when(attempt(events.Event{}), response(send(final("Done.", events.StatusDelivered)))).then("release:final")
}

func TestAModelThatLoopsIsFinalized(t *testing.T) {
	again := response(send(events.Event{Final: new(false), Text: "Started."}))
	r := given(t, toolOnly, response(progress()), again, again).when(again).then("suppress:already_sent cancel:looping")
	r.when(end(events.StatusAborted)).then("finalize:no_answer")
	given(t, toolOnly, response(progress()), again, again, response(work())).when(again).then("suppress:already_sent")
}

func TestASecondReleaseDoesNotFold(t *testing.T) {
	r := given(t, toolOnly, response(send(final("Done.", events.StatusDelivered))))
	again := *r.log[len(r.log)-1].Decision
	again.Number++
	turn := projector.New(r.turn.Key)
	var err error
	for _, record := range append(r.log, events.Record{Decision: &again}) {
		if err != nil {
			t.Fatal(err)
		}
		err = turn.Apply(record)
	}
	if err == nil {
		t.Error("an attempt was released twice")
	}
}
