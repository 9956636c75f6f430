package client

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/silence"
)

// instruction tells the model why a decision has it called again.
func instruction(d *events.Decision) string {
	var text string
	switch {
	case d.Kind == events.Finalize:
		text = "You stopped without answering the user. Write that answer now as plain text, from what you already know. " +
			"Do not call any tool, not even to send a message: none will run, and your text is posted for you."
	case d.Kind == events.FollowUp:
		text = "Work that you started earlier has ended. Tell the user how it went, or answer " + silence.Token +
			" if there is nothing to tell." + listWork("The work that ended:", d.Work)
	case d.Kind != events.Continue:
		return ""
	case d.Reason == events.ReasonTextNotSent:
		text = "The user cannot see your last reply. Send your answer with your tool for messages, with final set to true."
	default:
		text = "Your work was cut short before the user had an answer. Go on from where you stopped, and repeat nothing that is done." +
			listWork("These calls may or may not have taken effect, so check before you make one again:", d.Work)
	}
	if len(d.Sent) > 0 {
		text += "\n\nThe user already has these messages from you, so do not repeat them:"
	}
	for _, sent := range d.Sent {
		text += "\n" + strconv.Quote(sent)
	}
	return text
}

func listWork(heading string, work []events.Work) string {
	if len(work) == 0 {
		return ""
	}
	lines := []string{"\n\n" + heading}
	for _, w := range work {
		line := "- " + cmp.Or(w.Name, w.Call, w.Wait)
		if w.Status != "" {
			line += " (" + string(w.Status) + ")"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
