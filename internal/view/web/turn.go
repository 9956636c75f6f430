package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// turnView is what turn.html shows.
type turnView struct {
	Turn    *events.Turn
	Verdict verdict
	Window  window
	Lanes   *lanes
	Story   []row
	Earlier []*bubble
	// Decisions are those made in the window. Elsewhere counts the rest.
	Decisions []decision
	Elsewhere int
	Policy    *events.Policy
}

// turn shows one turn. Besides session and turn, its address may hold from, the
// first event to show, and whole, an event whose text is not to be shortened.
func (s site) turn(r *http.Request) (page, error) {
	q := r.URL.Query()
	key := events.Key{Session: q.Get("session"), Turn: q.Get("turn")}
	if key.Session == "" || key.Turn == "" {
		return page{}, events.Errorf(events.ErrInvalidQuery, "a turn's address needs both session and turn")
	}
	from, err := positionParam(q, "from")
	if err != nil {
		return page{}, err
	}
	whole, err := positionParam(q, "whole")
	if err != nil {
		return page{}, err
	}
	if shown(r) != "" {
		if turn, err := s.source.Turn(r.Context(), key); err != nil || turnVersion(&turn) == shown(r) {
			return unchanged, err
		}
	}
	timeline, err := s.timeline(r.Context(), key)
	if err != nil {
		return page{}, err
	}

	turn := &timeline.Turn
	w := newWindow(key, from, whole, len(timeline.Steps))
	view := turnView{
		Turn: turn, Verdict: newVerdict(turn), Window: w,
		Lanes: newLanes(timeline, w), Story: newStory(timeline, w), Earlier: earlierBubbles(timeline, w),
	}
	for _, step := range w.steps(timeline) {
		for i := range step.Decisions {
			view.Decisions = append(view.Decisions, newDecision(&step.Decisions[i], timeline, w))
		}
	}
	view.Elsewhere = len(turn.Decisions) - len(view.Decisions)
	for _, mark := range timeline.Steps[0].Marks {
		if mark.Kind == events.MarkPolicy {
			view.Policy = mark.Policy
		}
	}
	return page{Title: key.Turn, Version: turnVersion(turn), Body: view, template: "turn.html"}, nil
}

// turnVersion goes on changing after the close, which is when a duplicate comes.
func turnVersion(t *events.Turn) string { return fmt.Sprintf(`"%d %t"`, t.Events, t.Imported) }

func positionParam(q url.Values, name string) (int, error) {
	if !q.Has(name) {
		return 0, nil
	}
	position, err := strconv.Atoi(q.Get(name))
	if err != nil || position < 1 {
		return 0, events.Errorf(events.ErrInvalidQuery, "%s must be an event's number, from 1", name)
	}
	return position, nil
}

func (s site) timeline(ctx context.Context, key events.Key) (*projector.Timeline, error) {
	var log []events.Record
	for q := (events.LogQuery{Key: key, Paging: events.Paging{Limit: events.MaxPage}}); ; {
		page, err := s.source.Log(ctx, q)
		if err != nil {
			return nil, err
		}
		log = append(log, page.Records...)
		if q.Cursor = page.Next; q.Cursor == "" {
			return projector.BuildTimeline(log)
		}
	}
}

// decision is a decision with links to its evidence.
type decision struct {
	*events.Decision
	Links []evidenceLink
}

type evidenceLink struct {
	Position int
	Type     events.Type
	URL      string
}

func newDecision(d *events.Decision, t *projector.Timeline, w window) decision {
	view := decision{Decision: d}
	for _, position := range d.Evidence {
		if position >= 1 && position <= len(t.Steps) { // An imported log may say anything.
			view.Links = append(view.Links, evidenceLink{position, t.Steps[position-1].Event.Type, w.Link(position)})
		}
	}
	return view
}
