package terminal

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Timeline writes the log of one turn: each event with the moves of its
// attempt's machine, each decision with its reasons, and then the verdict.
func Timeline(w io.Writer, log []events.Record, style Style) error {
	return writeTimeline(w, log, style, (*events.Turn).Judge)
}

// Recording is [Timeline] for a log from a file, to which nothing more will come.
func Recording(w io.Writer, log []events.Record, style Style) error {
	return writeTimeline(w, log, style, (*events.Turn).AsHistory)
}

func writeTimeline(w io.Writer, log []events.Record, style Style, judge func(*events.Turn)) error {
	timeline, err := projector.BuildTimeline(log)
	if err != nil {
		return err
	}
	judge(&timeline.Turn)
	p := printer{Writer: bufio.NewWriter(w), Style: style, turn: &timeline.Turn, names: map[[2]string]string{}}
	p.heading()
	for i := range timeline.Steps {
		// A run of activity says no more than its first.
		if step := &timeline.Steps[i]; i == 0 || step.Event.Type != events.Activity ||
			timeline.Steps[i-1].Event.Type != events.Activity {
			p.step(step)
		}
	}
	p.verdict()
	return p.Flush()
}

type printer struct {
	*bufio.Writer
	Style
	turn *events.Turn
	// names holds each tool's name by attempt and call: its ending need not repeat it.
	names map[[2]string]string
}

// indent puts what follows from an event under the event's type.
const indent = "               "

func (p printer) heading() {
	t := p.turn
	fmt.Fprintf(p, "%s\n", p.Strong("turn "+Safe(t.Turn)+" of session "+Safe(t.Session)))
	about := []string{string(t.Mode), string(t.Chat), "reply " + string(t.Expect)}
	if t.Runtime != "" {
		about = append([]string{t.Runtime}, about...)
	}
	if t.Address != "" {
		about = append(about, "address "+t.Address)
	}
	if t.Policy != "" {
		about = append(about, "policy "+t.Policy)
	}
	if !t.Started.IsZero() {
		about = append(about, "started "+t.Started.Format(time.RFC3339))
	}
	fmt.Fprintf(p, "%s\n\n", p.Faint(Safe(strings.Join(about, ", "))))
}

func (p printer) step(s *projector.Step) {
	e := s.Event
	line := fmt.Sprintf("%4d %s  %-16s  %s", e.Position, p.Faint(fmt.Sprintf("%8s", elapsed(e.At.Sub(p.turn.Started)))), e.Type, Safe(p.detail(s)))
	for _, move := range s.Transitions {
		line += p.Faint(fmt.Sprintf("  [%s -> %s]", move.From, move.To))
	}
	fmt.Fprintln(p, strings.TrimRight(line, " "))
	for _, m := range s.Marks {
		if said := Mark(&m); said != "" {
			fmt.Fprintf(p, "%s%s\n", indent, p.Faint(Safe(said)))
		}
	}
	for i := range s.Decisions {
		p.decision(&s.Decisions[i])
	}
}

func (p printer) decision(d *events.Decision) {
	positions := make([]string, len(d.Evidence))
	for i, position := range d.Evidence {
		positions[i] = strconv.Itoa(position)
	}
	note := fmt.Sprintf("decision %d, on events %s", d.Number, strings.Join(positions, ", "))
	if d.Rule != "" {
		note += ", rule " + Safe(d.Rule)
	}
	if d.Pending {
		note += ", pending"
	}
	fmt.Fprintf(p, "%s=> %s  %s\n", indent, p.Decision(d), p.Faint("("+note+")"))
	fmt.Fprintf(p, "%s   %s\n", indent, Safe(d.Explanation))
	if d.WhyNot != "" {
		fmt.Fprintf(p, "%s   %s\n", indent, p.Faint(Safe(d.WhyNot)))
	}
}

func (p printer) verdict() {
	t := p.turn
	fmt.Fprintf(p, "\n%s, delivery %s, %s, %s\n", p.Outcome(t), t.Delivery, Count(t.Posts, "post"), Cost(t.Spent))
	if len(t.Findings) > 0 {
		fmt.Fprintf(p, "findings: %s\n", Findings(t))
	}
	if len(t.Faults) > 0 {
		fmt.Fprintf(p, "faults: %s\n", p.Bad(Faults(t)))
	}
	if t.Cause != "" {
		fmt.Fprintf(p, "cause: %s\n", Safe(t.Cause))
	}
	if t.OpenWork > 0 {
		fmt.Fprintf(p, "open work: %d\n", t.OpenWork)
	}
	if t.Wasted.Calls > 0 {
		fmt.Fprintf(p, "wasted: %s\n", Cost(t.Wasted))
	}
	if t.Evidence != "" {
		fmt.Fprintf(p, "evidence: %s\n", Safe(t.Evidence))
	}
	for _, caveat := range t.Caveats {
		fmt.Fprintf(p, "note: %s\n", Safe(caveat))
	}
}

func elapsed(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("+%.2fs", d.Seconds())
	case d < time.Hour:
		return "+" + d.Round(time.Second).String()
	default:
		return "+" + strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
}
