package terminal

import (
	"io"
	"os"
	"strconv"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"github.com/turnkeeper/turnkeeper/events"
)

// Style colours text, or leaves it plain. The zero value is plain.
type Style struct{ colour bool }

// StyleFor colours only on a terminal, and honours NO_COLOR.
func StyleFor(w io.Writer) Style { return Style{IsTerminal(w) && os.Getenv("NO_COLOR") == ""} }

// IsTerminal reports whether a person is watching w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Strong is for headings.
func (s Style) Strong(words string) string { return s.paint(words, text.Bold) }

// Faint is for detail.
func (s Style) Faint(words string) string { return s.paint(words, text.Faint) }

// Good is for a turn that ended well.
func (s Style) Good(words string) string { return s.paint(words, text.FgGreen) }

// Bad is for faults.
func (s Style) Bad(words string) string { return s.paint(words, text.FgRed) }

// Decision returns a decision's code in the colour of its kind.
func (s Style) Decision(d *events.Decision) string {
	switch code := Safe(d.Code()); {
	case d.NeedsOperator():
		return s.Bad(code)
	case d.Kind == events.Close:
		return s.Good(code)
	default:
		return s.paint(code, text.FgCyan)
	}
}

func (s Style) paint(words string, colour text.Color) string {
	if !s.colour || words == "" {
		return words
	}
	return colour.Sprint(words)
}

// Count writes a number with its noun, such as "1 post" or "2 posts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Cost writes model calls, with their tokens if any are known.
func Cost(c events.Cost) string {
	calls := Count(c.Calls, "model call")
	if tokens := c.InputTokens + c.OutputTokens; tokens > 0 {
		return calls + " (" + Count(tokens, "token") + ")"
	}
	return calls
}
