// Package silence reads the token that a model writes when it has nothing to
// say. The rules use it, and so does a client that must answer without them.
package silence

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Token is what a model writes when it has nothing to say.
const Token = "NO_REPLY"

const (
	space    = `[\s\pZ]`
	fence    = "(?:`{3,}|~{3,})" + ` ?[a-z0-9-]* *`
	wrapping = `[\s\pZ\pP<>~|` + "`" + `]*`
)

var (
	onlyToken = regexp.MustCompile(`(?i)^(?:` + fence + `\r?\n)?` + wrapping +
		`(?:(?:` + Token + wrapping + `)+|action"` + space + `*:` + space + `*"` + Token + `"` + wrapping + `)$`)
	openingFence = regexp.MustCompile(`(?i)^` + fence + `(?:\r?\n|\r?$)`)
	wrappings    = regexp.MustCompile(wrapping)
)

// Visible returns what the user may see of a closing text, which is empty if the
// text is blank or silent. On an optional turn a token beside other text
// silences all of it.
func Visible(text string, optional bool) string {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
		return ""
	case !strings.Contains(trimmed, "_"):
		return text
	case onlyToken.MatchString(trimmed):
		return ""
	}
	rest := withoutToken(trimmed)
	switch {
	case rest == trimmed:
		return text
	case optional:
		return ""
	default:
		return rest
	}
}

// Preview is [Visible] for a text that is still being written. It holds back
// whatever may yet turn out to be the token.
func Preview(text string) string {
	text = strings.TrimSpace(text)
	if mayBecomeSilent(text) {
		return ""
	}
	for n := len(Token); n > 0; n-- {
		if rest, found := strings.CutSuffix(text, Token[:n]); found && endsLineOrSentence(rest) {
			text = strings.TrimSpace(rest)
			break
		}
	}
	return Visible(text, false)
}

func mayBecomeSilent(text string) bool {
	const word, asJSON, longest = "NOREPLY", "ACTIONNOREPLY", 256
	if len(text) > longest {
		return false
	}
	letters := strings.ToUpper(wrappings.ReplaceAllString(openingFence.ReplaceAllString(text, ""), ""))
	for strings.HasPrefix(letters, word) {
		letters = letters[len(word):]
	}
	return strings.HasPrefix(word, letters) || strings.HasPrefix(asJSON, letters)
}

// withoutToken removes the token where it is a signal and not a word of the
// text: alone on the first or last line, or last after the end of a sentence.
func withoutToken(text string) string {
	for {
		first, rest, _ := strings.Cut(text, "\n")
		if rest == "" || strings.TrimSpace(first) != Token {
			break
		}
		text = strings.TrimSpace(rest)
	}
	for {
		rest, found := strings.CutSuffix(text, Token)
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
