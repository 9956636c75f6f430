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
		Phase: events.PhaseRunning, Delivery: t.Delivery(), Findings: append([]events.Finding{}, t.findings...),
		Runtime: t.Runtime, Expect: t.Expect, Mode: t.Mode, Chat: t.Chat, Policy: t.policyName, Labels: t.labels,
		Started: t.Started, Updated: t.Now, Events: t.position, Posts: t.delivery.posts,
		Attempts:  make([]events.Attempt, 0, len(t.attempts.list)),
		Decisions: make([]events.Decision, len(t.decisions)),
		Imported:  t.imported, Evidence: t.source.evidence, Inferred: t.source.inferred,
		Caveats: slices.Clone(t.source.caveats), Uncertain: slices.Clone(t.source.uncertain),
	}
	if d := t.Close; d != nil {
		v.Phase, v.Outcome, v.Reason, v.Closed = events.PhaseClosed, d.Outcome, d.Reason, d.Time
	}
	if r := t.Reply; r != nil {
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
	for i := range v.Decisions {
		v.Decisions[i] = t.Decision(i + 1)
	}
	v.Judge()
	return v
}

// wasted reports whether a model call was made after we had said to stop.
func (a *Attempt) wasted(r *Response) bool {
	return r.afterRelease || a.Stale || a.Cancel != nil && a.Cancel.Reason == events.ReasonTurnClosed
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

func (p *provenance) note(e *events.Event) {
	said := e.Provenance()
	if said == (events.Provenance{}) {
		return
	}
	p.inferred = p.inferred || said.Inferred
	p.evidence = cmp.Or(events.Clip(said.Evidence, events.MaxIDBytes), p.evidence)
	if caveat := events.Clip(said.Caveat, maxCaveatBytes); caveat != "" && len(p.caveats) < maxCaveats && !slices.Contains(p.caveats, caveat) {
		p.caveats = append(p.caveats, caveat)
	}
	if f := said.Uncertain; f != "" && slices.Contains(f.Values(), f) && !slices.Contains(p.uncertain, f) {
		p.uncertain = append(p.uncertain, f)
	}
}
