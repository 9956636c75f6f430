package settlement

// A rule reports whether it applied. Its name goes on the decisions that it makes.
type rule struct {
	name    string
	applies func(*step) bool
}

// rulebook has the lists in the order in which an event meets them. In reactions
// and afterClose every rule is tried. In the others the first that applies wins.
type rulebook struct {
	// admission can refuse an attempt at its first mention.
	admission []rule
	// adoption can change which attempt the turn follows.
	adoption []rule
	// claims judge a new send to the source. One that no rule speaks of is allowed.
	claims []rule
	timers []timer
	// revival can open a closed turn again.
	revival   []rule
	reactions []rule
	// release can stop the running attempt.
	release []rule
	// settlement runs when the turn has nothing to wait for. The last rule always applies.
	settlement []rule
	afterClose []rule
}

var rules = &rulebook{
	admission: []rule{
		{"stale_attempt", staleAttempt},
		{"needless_attempt", needlessAttempt},
		{"second_start", secondStart},
		{"rerun_after_answer", rerunAfterAnswer},
		{"rerun_after_write", rerunAfterWrite},
		{"unasked_budget", unaskedBudget},
	},
	adoption: []rule{
		{"went_on", wentOn},
		{"back_to_earlier", backToEarlier},
	},
	claims: []rule{
		{"wrong_address", wrongAddress},
		{"lost_sender", lostSender},
		{"stale_send", staleSend},
		{"notice_after_answer", noticeAfterAnswer},
		{"notice_not_due", noticeNotDue},
		{"send_after_stop", sendAfterStop},
		{"silence_kept", silenceKept},
		{"late_draft", lateDraft},
		{"next_part", nextPart},
		{"same_text", sameText},
		{"rest_of_refused", restOfRefused},
		{"outdated_final", outdatedFinal},
		{"report", report},
		{"first_final", firstFinal},
		{"sibling_final", siblingFinal},
		{"correction", correction},
		{"second_final", secondFinal},
	},
	timers: timers,
	revival: []rule{
		{"late_input", lateInput},
		{"late_attempt", lateAttempt},
		{"late_answer", lateAnswer},
	},
	reactions: []rule{
		{"user_stop", userStop},
		{"lost_worker", lostWorker},
		{"foreign_input", foreignInput},
		{"unsure_final", unsureFinal},
	},
	release: []rule{
		{"terminal_call", terminalCall},
		{"only_repeats", onlyRepeats},
	},
	settlement: []rule{
		// Where is the reply? These need no attempt.
		{"answer_after_stale_reply", answerAfterStaleReply},
		{"reply_delivered", replyDelivered},
		{"missing_part", missingPart},
		{"notice_delivered", noticeDelivered},
		{"notice_failed", noticeFailed},
		{"answer_refused", answerRefused},
		{"orphaned", orphaned},
		// What did the latest attempt leave?
		{"unseen_steer", unseenSteer},
		{"ended_by_tool", endedByTool},
		{"yield_over", yieldOver},
		{"run_replaced", runReplaced},
		{"failed_without_effects", failedWithoutEffects},
		{"failed_with_effects", failedWithEffects},
		{"failed_for_good", failedForGood},
		{"closing_text_already_sent", closingTextAlreadySent},
		{"closing_text", closingText},
		{"answer_beside_housekeeping", answerBesideHousekeeping},
		{"earlier_answer", earlierAnswer},
		{"trailing_progress", trailingProgress},
		{"reaction_as_reply", reactionAsReply},
		{"ended_early", endedEarly},
		{"nothing_owed", nothingOwed},
		{"private_answer", privateAnswer},
		{"work_without_answer", workWithoutAnswer},
		{"nothing_at_all", nothingAtAll},
		{"private_failure", privateFailure},
		{"no_answer", noAnswer},
	},
	afterClose: []rule{
		{"reply_lost", replyLost},
		{"input_after_close", inputAfterClose},
		{"stranded_draft", strandedDraft},
		{"work_ended", workEnded},
	},
}

func (s *step) first(list []rule) bool {
	for _, r := range list {
		if s.try(r) {
			return true
		}
	}
	return false
}

func (s *step) each(list []rule) {
	for _, r := range list {
		s.try(r)
	}
}

// try stops at an error, after which the turn is not to be trusted.
func (s *step) try(r rule) bool {
	s.rule = r.name
	return s.err != nil || r.applies(s)
}
