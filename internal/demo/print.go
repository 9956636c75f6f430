package demo

import (
	"fmt"
	"io"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// Print tells each incident both ways. With full, each timeline has every event,
// as `turnkeeper show` prints it; otherwise only what a user would notice.
func Print(w io.Writer, played []Incident, full bool) error {
	p := printer{w, terminal.StyleFor(w), full}
	fmt.Fprintln(w, "Two incidents, each played twice by a scripted bot against a real Turnkeeper over NATS.")
	for i, in := range played {
		fmt.Fprintf(w, "\n%s\n%s\n", p.Strong(fmt.Sprintf("%d. %s: %q", i+1, in.Name, in.Request)), in.Story)
		fmt.Fprintf(w, "\n  %s %s\n", p.Bad("Without Turnkeeper."), in.Fault)
		if err := p.take(&in.Without, false); err != nil {
			return err
		}
		fmt.Fprintf(w, "\n  %s The runtime does what it decides.\n", p.Good("With Turnkeeper."))
		if err := p.take(&in.With, true); err != nil {
			return err
		}
	}
	_, err := fmt.Fprint(w, "\nNext: turnkeeper demo --full   every event of these turns\n",
		"      turnkeeper audit PATH    find such turns in your own Codex or OpenClaw logs\n",
		"      turnkeeper serve         run the service\n")
	return err
}

type printer struct {
	io.Writer
	terminal.Style
	full bool
}

func (p printer) take(t *Take, obeyed bool) error {
	if p.full {
		fmt.Fprintln(p)
		return terminal.Timeline(p.Writer, t.Log, p.Style)
	}
	calls, texts := 0, map[string]string{}
	for _, r := range t.Log {
		switch e := r.Event; {
		case r.Decision != nil && obeyed:
			p.line("decided", p.Decision(r.Decision)+"\n"+indent+"         "+r.Decision.Explanation)
		case r.Decision != nil:
			p.line("ignored", p.Faint(r.Decision.Code()))
		case e == nil:
		case e.Type == events.SendStarted:
			texts[e.Send] = e.Text
		case e.Type == events.SendFinished:
			p.line("chat", p.Strong(fmt.Sprintf("%q", texts[e.Send])))
		case e.Type == events.ResponseEnded:
			calls++
			p.line(fmt.Sprint("model ", calls), t.script[calls-1].String())
		}
	}
	result := terminal.Count(len(t.Posts), "post") + ", " + terminal.Count(t.ModelCalls, "model call")
	if findings := terminal.Findings(&t.Turn); findings != "" {
		p.line("result", p.Bad(result+"; findings: "+findings))
	} else {
		p.line("result", p.Good(result))
	}
	return nil
}

const indent = "    "

func (p printer) line(who, what string) {
	fmt.Fprintf(p, "%s%s %s\n", indent, p.Faint(fmt.Sprintf("%-8s", who)), what)
}

// String says what the model did.
func (r Reply) String() string {
	if len(r.Calls) == 0 {
		if r.Text == "" {
			return "stops with no text"
		}
		return "writes a closing text"
	}
	switch call := r.Calls[0]; {
	case call.Tool != "":
		return "runs " + call.Tool
	case call.Message.Final == nil:
		return "sends a message, not marked final or progress"
	case *call.Message.Final:
		return "sends its final answer"
	default:
		return "sends a progress message"
	}
}
