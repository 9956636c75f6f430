package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// turnView is what turn.html shows.
type turnView struct {
	Turn    *events.Turn
	Verdict verdict
	neighbours
	Window  window
	Lanes   *lanes
	Story   []row
	Earlier []*bubble
	// Elsewhere counts the decisions that are left out.
	Decisions []decision
	Elsewhere int
	Policy    *events.Policy
	Offer     offer
}

// turnAddress is what a turn's address says. Besides session and turn it may hold
// from, the first event to show; decision, one to show with its evidence; and
// whole, an event whose text is not to be shortened.
type turnAddress struct {
	key                   events.Key
	from, decision, whole int
}

func readTurnAddress(r *http.Request) (a turnAddress, err error) {
	for name, field := range map[string]*int{"from": &a.from, "decision": &a.decision, "whole": &a.whole} {
		if !r.URL.Query().Has(name) {
			continue
		}
		*field, err = strconv.Atoi(r.FormValue(name))
		if err != nil || *field < 1 {
			return a, events.Errorf(events.ErrInvalidQuery, "%s must be a number, from 1", name)
		}
	}
	a.key, err = keyOf(r)
	return a, err
}

func keyOf(r *http.Request) (events.Key, error) {
	key := events.Key{Session: r.FormValue("session"), Turn: r.FormValue("turn")}
	if key.Session == "" || key.Turn == "" {
		return key, events.Errorf(events.ErrInvalidQuery, "a turn's address needs both session and turn")
	}
	return key, nil
}

func (a turnAddress) window(t *events.Turn) window {
	from := a.from
	if 1 <= a.decision && a.decision <= len(t.Decisions) {
		// Evidence comes before a decision, so most of the window does too.
		from = cmp.Or(from, max(1, t.Decisions[a.decision-1].Cause-windowSize*3/4))
	}
	return newWindow(a.key, from, a.whole, t.Events)
}

func (s site) turn(r *http.Request) (page, error) {
	ctx := r.Context()
	address, err := readTurnAddress(r)
	if err != nil {
		return page{}, err
	}
	newest, err := s.newest(ctx, events.Filter{Session: address.key.Session})
	if err != nil {
		return page{}, err
	}
	// A version goes on changing after the close, which is when a duplicate comes.
	version := func(t *events.Turn) string {
		followed := newest != nil && newest.Turn != address.key.Turn
		return fmt.Sprintf(`"%d %d %t %t %t"`, address.window(t).First, t.Events, t.Imported, newest != nil, followed)
	}
	if shown(r) != "" {
		turn, err := s.source.Turn(ctx, address.key)
		if err != nil || version(&turn) == shown(r) {
			return unchanged, err
		}
	}
	timeline, err := s.timeline(ctx, address.key)
	if err != nil {
		return page{}, err
	}
	view := newTurnView(timeline, address)
	view.Offer = s.offer(address.key)
	if newest != nil {
		view.neighbours, err = s.neighbours(ctx, address.key, view.Turn.Started, newest)
	}
	return page{Title: address.key.Turn, Version: version(view.Turn), Body: view, template: "turn.html"}, err
}

func newTurnView(timeline *projector.Timeline, address turnAddress) turnView {
	turn := &timeline.Turn
	w := address.window(turn)
	seen := bubbles(timeline, w)
	view := turnView{
		Turn: turn, Verdict: newVerdict(turn), Window: w,
		Lanes: newLanes(timeline, w), Story: newStory(timeline, w, seen), Earlier: earlierBubbles(seen, w),
	}
	for i := range turn.Decisions {
		if d := &turn.Decisions[i]; len(turn.Decisions) <= windowSize || w.holds(d.Cause) || d.Number == address.decision {
			view.Decisions = append(view.Decisions, newDecision(d, timeline, w))
		}
	}
	view.Elsewhere = len(turn.Decisions) - len(view.Decisions)
	for _, mark := range timeline.Steps[0].Marks {
		if mark.Kind == events.MarkPolicy {
			view.Policy = mark.Policy
		}
	}
	return view
}

func (s site) timeline(ctx context.Context, key events.Key) (*projector.Timeline, error) {
	log, err := s.log(ctx, key)
	if err != nil {
		return nil, err
	}
	timeline, err := projector.BuildTimeline(log)
	if err == nil && s.recorded {
		timeline.Turn.AsHistory()
	}
	return timeline, err
}

func (s site) log(ctx context.Context, key events.Key) ([]events.Record, error) {
	return projector.ReadLog(ctx, key, s.source.Log)
}

// decision is a decision with its own address, and links to its evidence.
type decision struct {
	*events.Decision
	URL   string
	Links []evidenceLink
}

type evidenceLink struct {
	Position int
	Type     events.Type
	URL      string
}

func newDecision(d *events.Decision, t *projector.Timeline, w window) decision {
	view := decision{Decision: d, URL: fmt.Sprintf("%s&decision=%d#d%[2]d", TurnURL(w.key), d.Number)}
	for _, position := range d.Evidence {
		if position >= 1 && position <= len(t.Steps) { // An imported log may say anything.
			view.Links = append(view.Links, evidenceLink{position, t.Steps[position-1].Event.Type, w.evidenceLink(position, d.Number)})
		}
	}
	return view
}
