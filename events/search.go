package events

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// SearchText returns what [Filter.Search] looks through: the turn's ids,
// address and labels. A turn matches if this contains the search's [SearchPhrase].
func (t *Turn) SearchText() string {
	phrases := []string{SearchPhrase(t.Session), SearchPhrase(t.Turn), SearchPhrase(t.Address)}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		phrases = append(phrases, SearchPhrase(key+"="+t.Labels[key]))
	}
	return strings.Join(phrases, "") // Two spaces keep a phrase from spanning two ids.
}

// SearchPhrase returns the words of a text in lower case, with a space on either
// side of each. So 7014 is found in telegram:direct:7014, and not in 170145. A
// text that is all punctuation is one word, and a blank one gives "".
func SearchPhrase(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return isBlank(r) || r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if len(words) == 0 {
		words = strings.FieldsFunc(text, isBlank)
	}
	if len(words) == 0 {
		return ""
	}
	return " " + strings.ToLower(strings.Join(words, " ")) + " "
}

// isBlank includes the invisible marks that come with an id copied from a chat.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) }
