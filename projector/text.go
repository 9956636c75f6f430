package projector

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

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
	fence    = "(?:`{3,}|~{3,})" + ` ?[a-z0-9-]* *\r?\n`
	wrapping = `[\s\pZ\pP<>~|` + "`" + `]*`
)

var onlyToken = regexp.MustCompile(`(?i)^(?:` + fence + `)?` + wrapping +
	`(?:(?:` + SilenceToken + wrapping + `)+|action"` + space + `*:` + space + `*"` + SilenceToken + `"` + wrapping + `)$`)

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
		if !found || !endsLineOrSentence(rest) {
			return text
		}
		text = strings.TrimSpace(rest)
	}
}

// endsLineOrSentence wants a space after a full stop: Status.NO_REPLY is a name.
func endsLineOrSentence(text string) bool {
	words := strings.TrimRightFunc(text, unicode.IsSpace)
	gap := text[len(words):]
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(words, `"'”’)*_`))
	return strings.ContainsAny(gap, "\r\n") || strings.ContainsRune("。！？", last) || gap != "" && strings.ContainsRune(".!?…", last)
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
