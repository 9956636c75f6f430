package codexprojector

import "github.com/turnkeeper/turnkeeper/events"

// A review is one turn with two ids. Codex runs it as a sub-agent, and passes on
// that agent's start and items under either id, with no boundaries. It then
// writes the findings as a message of its own, which is the answer.

func (t *turn) enterReview() {
	t.review, t.prompted = true, true
	t.open()
}

// exitReview ends what the reviewer did, so that the findings stand alone.
func (t *turn) exitReview() {
	if t.ended {
		return
	}
	t.reviewed = true
	t.hold()
	if t.held != nil {
		t.held.text = "" // The reviewer's verdict is for Codex to read.
	}
	t.releaseHeld(events.StopStop)
}

// takesReviewer reports whether a start is that of the review's sub-agent. Any
// later one shows that the review never ended.
func (t *turn) takesReviewer() bool {
	first := !t.hasReviewer && !t.reviewed
	t.hasReviewer = true
	return first
}

// inReview returns the review that a thread is running, or nil.
func (k *tracker) inReview(threadID string) *turn {
	if t := k.running[clipID(threadID)]; t != nil && t.review {
		return t
	}
	return nil
}
