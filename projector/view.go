package projector

import (
	"cmp"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// View returns the turn as queries show it. Later records do not change it.
func (t *Turn) View() events.Turn {
	v := events.Turn{
		Session: t.Key.Session, Turn: t.Key.Turn,
		Phase: t.Phase, Delivery: t.Delivery(), Findings: append([]events.Finding{}, t.findings...),
		Runtime: t.Runtime, Expect: t.expect, Address: t.Address, Mode: t.Mode, Chat: t.Chat, Policy: t.policyName, Labels: t.labels,
		Started: t.started, Updated: t.Now, Events: t.position, Posts: t.delivery.posts, OpenWork: t.openWork(),
		Attempts:  make([]events.Attempt, 0, len(t.attempts.list)),
		Decisions: make([]events.Decision, len(t.decisions)),
		Imported:  t.imported,
	}
	if p := t.source; p != nil {
		v.Evidence, v.Inferred, v.Caveats, v.Uncertain = p.evidence, p.inferred, slices.Clone(p.caveats), slices.Clone(p.uncertain)
	}
	if c := t.Closure; c != nil && (!t.Open() || t.Reporting) {
		v.Outcome, v.Reason, v.Closed = c.Outcome, c.Reason, c.Time
	}
	if r := t.standingReply(); r != nil {
		v.Delivery = events.DeliveryDelivered
		v.Reply = &events.Reply{Attempt: r.AttemptID(), Send: r.ID, Position: r.Start, Promoted: r.Promoted != ""}
	}
	for a := range t.attempts.all {
		v.Attempts = append(v.Attempts, events.Attempt{ID: a.ID, Purpose: a.Purpose, Model: a.Model, State: a.State, Status: a.Status})
		for r := range a.responses.all {
			cost := events.Cost{Calls: 1, Usage: r.usage}
			v.Spent = v.Spent.Add(cost)
			if a.wasted(r) {
				v.Wasted = v.Wasted.Add(cost)
			}
		}
	}
	room := maxPastTextBytes
	for i := len(v.Decisions) - 1; i >= 0; i-- {
		if v.Decisions[i] = *t.decisions[i]; room > 0 || t.decisions[i].Pending {
			v.Decisions[i] = t.Decision(i + 1)
			room -= textBytes(&v.Decisions[i])
		}
	}
	v.Judge()
	return v
}

// maxPastTextBytes is how much text a view's decisions show, newest first, before
// only the pending ones do. Decisions repeat texts, and a turn must stay linear in its events.
const maxPastTextBytes = 32 << 10

func textBytes(d *events.Decision) int {
	n := len(d.Text)
	for _, text := range d.Sent {
		n += len(text)
	}
	return n
}

// standingReply is the reply that the user has. A report under way takes nothing from it.
func (t *Turn) standingReply() *Reply {
	if t.Reply == nil && t.Reporting {
		return t.delivery.former
	}
	return t.Reply
}

// wasted reports whether a model call was made after we had said to stop.
func (a *Attempt) wasted(r *Response) bool {
	return r.afterRelease || a.Refused || a.Cancel != nil && a.Cancel.Reason == events.ReasonTurnClosed
}

// Bounds on what a turn keeps of its events' provenance.
const (
	maxCaveats     = 8
	maxCaveatBytes = 512
)

// provenance is what adapters have said about the turn's events.
type provenance struct {
	inferred  bool
	evidence  string
	caveats   []string
	uncertain []events.Finding
}

func (t *Turn) noteProvenance(e *events.Event) {
	said := e.Provenance()
	if said == (events.Provenance{}) {
		return
	}
	if t.source == nil {
		t.source = new(provenance)
	}
	p := t.source
	p.inferred = p.inferred || said.Inferred
	p.evidence = cmp.Or(events.Clip(said.Evidence, events.MaxIDBytes), p.evidence)
	if caveat := events.Clip(said.Caveat, maxCaveatBytes); caveat != "" && len(p.caveats) < maxCaveats && !slices.Contains(p.caveats, caveat) {
		p.caveats = append(p.caveats, caveat)
	}
	if f := said.Uncertain; f != "" && slices.Contains(f.Values(), f) && !slices.Contains(p.uncertain, f) {
		p.uncertain = append(p.uncertain, f)
	}
}
