package projector

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/turnkeeper/turnkeeper/events"
)

// SilenceToken is what a model writes when it has nothing to say.
const SilenceToken = "NO_REPLY"

// Class says what a closing text means for the user.
type Class uint8

// The values of Class.
const (
	Empty   Class = iota // absent, or only white space
	Silent               // the model chose to say nothing
	Visible              // there is something to show
)

const (
	space    = `[\s\pZ]`
	wrapping = `[\s\pZ\pP<>~|` + "`" + `]*`
)

var (
	onlyToken = regexp.MustCompile(`(?i)^(?:(?:` + "```" + `|~~~)[a-z0-9]*\r?\n)?` + wrapping +
		`(?:(?:` + SilenceToken + wrapping + `)+|action"` + space + `*:` + space + `*"` + SilenceToken + `"` + wrapping + `)$`)
	endOfLineOrSentence = regexp.MustCompile(`(?:[\r\n]|[。！？]|[.!?…]["'”’)*_]*` + space + `)` + space + `*$`)
)

// Classify returns the class of a closing text and, if it is visible, what the
// user is to see of it.
func Classify(text string, expect events.Expect) (Class, string) {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
		return Empty, ""
	case !strings.Contains(trimmed, "_"):
		return Visible, text
	case onlyToken.MatchString(trimmed):
		return Silent, ""
	}
	rest := withoutToken(trimmed)
	switch {
	case rest == trimmed:
		return Visible, text
	case expect == events.ExpectOptional:
		return Silent, ""
	default:
		return Visible, rest
	}
}

// withoutToken removes the token where it is a signal and not a word of the
// text: alone on the first or last line, or last after the end of a sentence.
func withoutToken(text string) string {
	for {
		first, rest, _ := strings.Cut(text, "\n")
		if rest == "" || strings.TrimSpace(first) != SilenceToken {
			break
		}
		text = strings.TrimSpace(rest)
	}
	for {
		rest, found := strings.CutSuffix(text, SilenceToken)
		// Only the end of what is left can match, and a text can be long.
		if !found || !endOfLineOrSentence.MatchString(rest[max(0, len(rest)-64):]) {
			return text
		}
		text = strings.TrimSpace(rest)
	}
}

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
	a := t.Latest
	if a == nil || !a.Stopped(events.StopStop) && !a.Stopped(events.StopLength) && !a.Stopped(events.StopRefusal) {
		return Empty, ""
	}
	return Classify(a.Response.Text, t.Expect)
}
