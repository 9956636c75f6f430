package web

import (
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Heights in the drawing, in pixels.
const (
	axisHeight  = 26
	rowHeight   = 26
	lanePadding = 4
	// maxRows bounds a lane, however many things run at once.
	maxRows = 12
	// charWidth is enough for a character of a label.
	charWidth = 7
)

// lanes is the drawing of a turn over time.
type lanes struct {
	*axis
	Lanes  []*lane
	Height int
	// Crowded counts the boxes for which their lane had no row.
	Crowded int
}

type lane struct {
	Title string
	Y     int
	Boxes []box
}

// A box is a span, a state or a decision.
type box struct {
	extent
	Y                     int
	Label, Tip, Tone, URL string
	Open                  bool
	At                    []int
	// A decision is a pill that does not stretch: Pill pixels wide, from PillX off the middle.
	Decision    int
	Pill, PillX float64
}

func newLanes(t *projector.Timeline, w window) *lanes {
	l := &lanes{axis: newAxis(w.steps(t), w), Height: axisHeight}
	l.draw("Attempts", true, l.spans(t, projector.LaneAttempt))
	l.draw("State", false, l.states(t))
	l.draw("Responses", true, l.spans(t, projector.LaneResponse))
	l.draw("Tools", true, l.spans(t, projector.LaneTool))
	l.draw("Sends", true, l.spans(t, projector.LaneSend))
	l.draw("Waits", false, l.spans(t, projector.LaneWait))
	l.draw("Decisions", true, l.decisions(t))
	return l
}

// placed is a box with its ends in pixels, before it has a row.
type placed struct {
	box
	left, right float64
}

// draw adds a lane below the others, with each box in the first row that is free.
func (l *lanes) draw(title string, evenIfEmpty bool, boxes []placed) {
	if len(boxes) == 0 && !evenIfEmpty {
		return
	}
	next := &lane{Title: title, Y: l.Height}
	var ends []float64 // where each row's last box ends
	for _, b := range boxes {
		row := slices.IndexFunc(ends, func(end float64) bool { return end <= b.left })
		if row < 0 && len(ends) == maxRows {
			l.Crowded++
			continue
		}
		if row < 0 {
			row, ends = len(ends), append(ends, 0)
		}
		ends[row] = b.right
		b.extent, b.Y = l.extent(b.left, b.right), next.Y+lanePadding+row*rowHeight
		next.Boxes = append(next.Boxes, b.box)
	}
	l.Lanes = append(l.Lanes, next)
	l.Height += 2*lanePadding + max(1, len(ends))*rowHeight
}

// shows reports whether any of the events from start to end is in the window.
// An end of 0 is yet to come.
func (l *lanes) shows(start, end int) bool {
	return start <= l.window.Last && (end == 0 || end >= l.window.First)
}

func (l *lanes) spans(t *projector.Timeline, kind projector.Lane) (boxes []placed) {
	for i := range t.Spans {
		s := &t.Spans[i]
		if s.Lane != kind || !l.shows(s.Start, s.End) {
			continue
		}
		b := placed{
			box{Label: spanName(s), Tone: spanTone(s), URL: l.window.link(s.Start), Open: s.End == 0, At: []int{s.Start, s.End}},
			l.left(s.Start), l.Width,
		}
		b.Tip = phrase(string(s.Lane), s.ID, s.Name) + ": still open"
		if !b.Open {
			b.right = l.right(s.End)
			b.Tip = phrase(string(s.Lane), s.ID, s.Name+":", s.Result, when(s.Suppressed != "", "(suppressed)"), "after",
				duration(t.Steps[s.End-1].Event.At.Sub(t.Steps[s.Start-1].Event.At)))
		}
		boxes = append(boxes, b)
	}
	return boxes
}

// A stay is the events for which an attempt's machine was in one state.
type stay struct {
	state      events.State
	start, end int
}

func stays(t *projector.Timeline) (all []stay) {
	current := map[string]int{}
	for _, s := range t.Spans {
		if s.Lane == projector.LaneAttempt {
			current[s.ID] = len(all)
			all = append(all, stay{state: events.StateThinking, start: s.Start})
		}
	}
	for i := range t.Steps {
		for _, move := range t.Steps[i].Transitions {
			all[current[move.Attempt]].end = i + 1
			current[move.Attempt] = len(all)
			all = append(all, stay{state: move.To, start: i + 1})
		}
	}
	slices.SortStableFunc(all, func(a, b stay) int { return a.start - b.start })
	return all
}

func (l *lanes) states(t *projector.Timeline) (boxes []placed) {
	for _, s := range stays(t) {
		if s.state == events.StateEnded || s.start == s.end || !l.shows(s.start, s.end) {
			continue
		}
		name := string(s.state)
		b := placed{box{Label: name, Tip: name, Tone: name, URL: l.window.link(s.start), Open: s.end == 0}, l.left(s.start), l.Width}
		if !b.Open {
			b.right = l.left(s.end)
			b.Tip += " for " + duration(t.Steps[s.end-1].Event.At.Sub(t.Steps[s.start-1].Event.At))
		}
		boxes = append(boxes, b)
	}
	return boxes
}

// decisions returns a box for each, centred on its cause as far as the edges allow.
func (l *lanes) decisions(t *projector.Timeline) (boxes []placed) {
	for _, step := range l.window.steps(t) {
		for _, d := range step.Decisions {
			b := box{Label: fmt.Sprint(d.Number, " ", d.Kind), Tip: d.Explanation, Decision: d.Number}
			width := float64(charWidth * (len(b.Label) + 2))
			b.Pill, b.PillX = width, -width/2
			left := max(0, min(l.left(d.Cause)+(l.step-width)/2, l.Width-width-lanePadding))
			boxes = append(boxes, placed{b, left, left + width})
		}
	}
	return boxes
}
