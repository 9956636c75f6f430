package web

import (
	"math"
	"time"

	"github.com/turnkeeper/turnkeeper/projector"
)

// Widths on the axis, in pixels. A wider page stretches them.
const (
	columnWidth = 36
	// A short turn widens its columns to fill leastWidth.
	leastWidth = 660
	axisMargin = 18
	// gapPerDecade is the room that each tenfold of time between two events adds.
	gapPerDecade = 12
	gapUnit      = 10 * time.Millisecond
	// A gap is labelled from labelledGap up, and drawn as a break from longGap up.
	labelledGap = time.Second
	longGap     = 30 * time.Second
)

// An axis gives each event a column of its own, and the time between two events
// room by its logarithm. So order always shows, and an hour's wait looks long
// without squeezing out the milliseconds around it.
type axis struct {
	window  window
	lefts   []float64
	step    float64 // the width of a column
	Width   float64
	Columns []column
	Gaps    []gap
}

// extent is a stretch of the axis.
type extent struct{ X, Width, Middle percent }

type column struct {
	extent
	Position int
}

type gap struct {
	extent
	Length time.Duration
	Long   bool
}

func newAxis(steps []projector.Step, w window) *axis {
	a := &axis{window: w, Width: axisMargin, step: float64(max(columnWidth, leastWidth/len(steps)))}
	pause := func(i int) time.Duration { return max(0, steps[i].Event.At.Sub(steps[max(0, i-1)].Event.At)) }
	for i := range steps {
		a.Width += math.Round(gapPerDecade * math.Log10(1+float64(pause(i))/float64(gapUnit)))
		a.lefts = append(a.lefts, a.Width)
		a.Width += a.step
	}
	a.Width += axisMargin
	for i, left := range a.lefts {
		a.Columns = append(a.Columns, column{a.extent(left, left+a.step), w.First + i})
		if length := pause(i); length >= labelledGap {
			a.Gaps = append(a.Gaps, gap{a.extent(a.lefts[i-1]+a.step, left), length, length >= longGap})
		}
	}
	return a
}

// left returns where an event's column begins. The edges stand for events
// outside the window.
func (a *axis) left(position int) float64 {
	switch {
	case position < a.window.First:
		return 0
	case position > a.window.Last:
		return a.Width
	default:
		return a.lefts[position-a.window.First]
	}
}

func (a *axis) right(position int) float64 { return min(a.left(position)+a.step, a.Width) }

func (a *axis) extent(left, right float64) extent {
	return extent{share(left, a.Width), share(right-left, a.Width), share((left+right)/2, a.Width)}
}
