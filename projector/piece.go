package projector

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A runtime that cuts an answer for the chat also dresses the pieces: it closes
// and reopens code fences, turns markdown into tags, or adds "(1/3)". So a piece
// is compared with its answer by their letters and digits alone.

var (
	dressing  = regexp.MustCompile("(?m)^ *(?:```|~~~).*$|</?[a-zA-Z][^<>\n]*>|&[a-z]+;|[(\\[]\\d+/\\d+[)\\]]")
	fenceLine = regexp.MustCompile("(?m)^ *(?:```|~~~).*\n?")
)

// letters yields each letter and digit outside the dressing, with the offset just past it.
func letters(text string, yield func(r rune, end int)) {
	from := 0
	for _, skipped := range append(dressing.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		for i, r := range text[from:skipped[0]] {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				yield(r, from+i+utf8.RuneLen(r))
			}
		}
		from = skipped[1]
	}
}

func bare(text string) string {
	var b strings.Builder
	letters(text, func(r rune, _ int) { b.WriteRune(r) })
	return b.String()
}

// isNewPiece reports whether text is a piece of whole that is not among those sent.
func isNewPiece(text, whole string, sent []string) bool {
	piece, all, have := bare(text), bare(whole), bare(strings.Join(sent, "\n"))
	if piece == "" { // Symbols alone, such as the rule under a table.
		piece, all, have = Normalize(text), Normalize(whole), Normalize(strings.Join(sent, " "))
	}
	if piece == "" || piece == all || len(have)+len(piece)/2 >= len(all) {
		return false
	}
	if times := strings.Count(all, piece); times > 0 {
		return strings.Count(have, piece) < times
	}
	return !strings.Contains(have, piece) && sharesWords(text, whole)
}

// sharesWords reports whether nine tenths of text are words of whole, as when
// a runtime has dropped the targets of its links.
func sharesWords(text, whole string) bool {
	words := func(s string) []string {
		return strings.FieldsFunc(dressing.ReplaceAllString(s, " "), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	known := map[string]bool{}
	for _, word := range words(whole) {
		known[word] = true
	}
	var shared, total int
	for _, word := range words(text) {
		if total += len(word); known[word] {
			shared += len(word)
		}
	}
	return 10*shared >= 9*total
}

// endOfPiece returns where a piece ends in whole, looking from an offset.
func endOfPiece(piece, whole string, from int) (end int, found bool) {
	whole, piece = whole[min(from, len(whole)):], strings.TrimSpace(piece)
	if i := strings.Index(whole, piece); i >= 0 {
		return from + i + len(piece), true
	}
	wanted := bare(piece)
	i := strings.Index(bare(whole), wanted)
	if i < 0 || wanted == "" {
		return 0, false
	}
	left := i + len(wanted)
	letters(whole, func(r rune, past int) {
		if left > 0 {
			left, end = left-utf8.RuneLen(r), past
		}
	})
	rest := strings.TrimLeftFunc(whole[end:], func(r rune) bool { return unicode.IsPunct(r) || unicode.IsSymbol(r) })
	return from + len(whole) - len(rest), true
}

// textFrom returns text from an offset on, with its code fences balanced.
func textFrom(text string, offset int) string {
	if offset <= 0 || offset >= len(text) {
		return text
	}
	rest := strings.TrimLeft(strings.TrimLeft(strings.ToValidUTF8(text[offset:], ""), " \t"), "\r\n")
	fences := fenceLine.FindAllString(text[:offset], -1)
	if len(fences)%2 == 0 {
		return rest
	}
	if closing := fenceLine.FindStringIndex(rest); closing != nil && closing[0] == 0 {
		return strings.TrimLeft(rest[closing[1]:], "\r\n")
	}
	return strings.TrimSpace(fences[len(fences)-1]) + "\n" + rest
}
