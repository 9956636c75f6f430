package webhook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	// apologyLimit is how many turns in a row must end in a notice to raise an
	// alert. One notice is a fault handled; a run of them is a chat that is broken.
	apologyLimit = 3
	// lookBack is how many of a session's turns are read to count them.
	lookBack = 50
)

// apologies counts the turns of a session that have ended in a notice since its
// last answer, up to and including the one that d closes. It keeps no state, so
// a restart or a takeover changes nothing.
func (s *Sender) apologies(ctx context.Context, d *events.Decision) (int, error) {
	page, err := s.turns(ctx, events.TurnsQuery{
		Filter: events.Filter{Session: d.Session, Until: d.Time.Add(time.Microsecond)}, Paging: events.Paging{Limit: lookBack},
	})
	if err != nil {
		return 0, fmt.Errorf("list the session's turns: %w", err)
	}
	// Turns that closed at one moment keep the list's order, newest first.
	own := slices.IndexFunc(page.Turns, func(t events.Turn) bool { return t.Turn == d.Turn })
	var earlier []*events.Turn
	for i := range page.Turns {
		t := &page.Turns[i]
		if i != own && !t.Open() && !t.Imported && (t.Closed.Before(d.Time) || t.Closed.Equal(d.Time) && i > own) {
			earlier = append(earlier, t)
		}
	}
	slices.SortStableFunc(earlier, func(a, b *events.Turn) int { return b.Closed.Compare(a.Closed) })

	run := 1
	for _, t := range earlier {
		if t.Outcome == events.OutcomeDelivered {
			break
		}
		if t.Outcome == events.OutcomeNotified {
			run++
		}
	}
	return run, nil
}

// apologyAlert stands in for the close that completes a run, and keeps its id.
func apologyAlert(closing events.Decision) events.Decision {
	alert := closing
	alert.Kind, alert.Reason, alert.Outcome, alert.Rule, alert.WhyNot = events.Alert, events.ReasonNotice, "", "", ""
	alert.Explanation = fmt.Sprintf("This chat has got a notice instead of an answer %d times in a row.", apologyLimit)
	return alert
}
