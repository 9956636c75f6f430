package projector

import (
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

func (t *Turn) find(f events.Finding) {
	if i, found := slices.BinarySearch(t.findings, f); !found {
		t.findings = slices.Insert(t.findings, i, f)
	}
}

// findInDelivery checks a send that has just arrived, before it counts.
func (t *Turn) findInDelivery(s *Send) {
	answered := t.Delivery() != events.DeliveryMissing && !t.FillsPart(s)
	if s.IsNotice() && s.Suppressed != "" && t.Reply != nil {
		t.find(events.FindingFalseNotice)
	}
	switch s.Suppressed {
	case events.ReasonWrongAddress:
		t.find(events.FindingWrongAddress)
	case events.ReasonAlreadySent, events.ReasonAlreadyDelivered, events.ReasonDeliveryPending:
		if s.IsText() {
			t.find(events.FindingDuplicateReply)
		}
	case events.ReasonStale, events.ReasonWorkerLost:
		if s.IsFinal() && answered {
			t.find(events.FindingDuplicateReply)
		}
	default:
	}
}

// findInEnding checks the status that the runtime reported, not settlement's
// kinder reading of it.
func (t *Turn) findInEnding(a *Attempt, status events.Status) {
	switch t.Delivery() {
	case events.DeliveryDelivered:
		if status == events.StatusError || status == events.StatusTimeout {
			t.find(events.FindingFailedAfterFinal)
		}
	case events.DeliveryMissing:
		cutShort := status == events.StatusAborted || status == events.StatusOK && a.Unfinished()
		if cutShort && a.Release == nil && a.Cancel == nil && a.TrailingProgress() != nil {
			t.find(events.FindingEarlyRelease)
		}
	default:
	}
}
