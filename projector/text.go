package projector

import (
	"strings"
	"unicode"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/silence"
)

// SilenceToken is what a model writes when it has nothing to say.
const SilenceToken = silence.Token

// Class says what a closing text means for the user.
type Class uint8

// The values of Class.
const (
	Empty   Class = iota // absent, or only white space
	Silent               // the model chose to say nothing
	Visible              // there is something to show
)

// Classify returns the class of a closing text and, if it is visible, what the
// user is to see of it.
func Classify(text string, expect events.Expect) (Class, string) {
	switch visible := silence.Visible(text, expect == events.ExpectOptional); {
	case visible != "":
		return Visible, visible
	case isBlank(text):
		return Empty, ""
	default:
		return Silent, ""
	}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// Normalize returns the form in which texts are compared: trimmed, with each
// run of white space as one space.
func Normalize(text string) string {
	afterSpace := true
	for _, r := range text {
		isSpace := unicode.IsSpace(r)
		if isSpace && (afterSpace || r != ' ') {
			return strings.Join(strings.Fields(text), " ")
		}
		afterSpace = isSpace
	}
	return strings.TrimSuffix(text, " ")
}

// Closing returns the class and visible part of the latest attempt's closing text.
func (t *Turn) Closing() (Class, string) {
	if t.Latest == nil || t.Latest.Response == nil {
		return Empty, ""
	}
	return t.closingOf(t.Latest.Response)
}

func (t *Turn) closingOf(r *Response) (Class, string) {
	if r.Stop != events.StopStop && r.Stop != events.StopLength && r.Stop != events.StopRefusal {
		return Empty, ""
	}
	return Classify(r.Text, t.Expect())
}
