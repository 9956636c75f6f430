// Package terminal writes turns for people at a terminal. Whatever a user or a
// model wrote passes through [Safe], so that it stays text.
package terminal

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Safe returns text as one line that cannot drive a terminal: control
// characters, and those that reorder text, are shown as escapes.
func Safe(text string) string {
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// SafeLines is [Safe] for text whose line breaks are our own.
func SafeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

func unsafe(r rune) bool {
	return r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

var plainWord = regexp.MustCompile(`^[\w@+:,./-]+$`)

// ShellWord quotes a word for a POSIX shell, so that a pasted id stays text.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
