package projector

import "slices"

// StandingDrafts returns the drafts that are in the chat, that nothing has taken
// over, and that nobody has been asked to take down.
func (t *Turn) StandingDrafts() []*Send {
	var standing []*Send
	for _, draft := range t.delivery.drafts {
		if draft.stands() && !draft.Open() && !draft.replaced() && draft.retract == nil {
			standing = append(standing, draft)
		}
	}
	return standing
}

// replaced reports whether a send has taken the draft over, or still may.
func (s *Send) replaced() bool { return s.replacedBy != nil && s.replacedBy.stands() }

// draftNamed returns the latest draft with an id, whichever attempt it names.
func (t *Turn) draftNamed(id string) *Send {
	if id == "" {
		return nil
	}
	for _, draft := range slices.Backward(t.delivery.drafts) {
		if draft.ID == id {
			return draft
		}
	}
	return nil
}
