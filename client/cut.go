package client

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Cut splits a text into messages of at most limit UTF-16 code units, which is
// how chats count. It cuts between paragraphs if it can, then between lines,
// sentences, words and characters. A code block that is cut is closed, and opened
// again in the next part. With a limit below 2 the text stays whole.
func Cut(text string, limit int) []string {
	if limit < 2 || len(text) <= limit {
		return []string{text}
	}
	var parts []string
	for text != "" {
		part, rest := text, ""
		if len(prefix(text, limit)) < len(text) {
			part, rest = firstPart(text, limit)
		}
		if strings.TrimSpace(part) != "" {
			parts = append(parts, part)
		}
		text = rest
	}
	return parts
}

func firstPart(text string, limit int) (part, rest string) {
	for room := limit; ; {
		part, rest = split(text, room)
		block, open := openBlock(part)
		switch {
		case !open || 2*(units(block.line)+len(block.marker)+2) > limit:
			return part, rest
		case block.start > 0 && block.start+len(block.line) >= len(strings.TrimRight(part, "\r\n")):
			return strings.TrimRight(text[:block.start], "\r\n"), text[block.start:]
		case units(part)+1+len(block.marker) <= limit:
			return part + "\n" + block.marker, block.line + "\n" + rest
		}
		room = limit - 1 - len(block.marker)
	}
}

// breaks are the places to cut, best first. A part keeps a break's punctuation,
// and its white space is dropped.
var breaks = [][]string{{"\n\n", "\r\n\r\n"}, {"\n"}, {". ", "! ", "? ", "。", "！", "？"}, {" "}}

// split cuts at the best break that leaves the part at least half of room.
func split(text string, room int) (part, rest string) {
	least, most := len(prefix(text, (room+1)/2)), len(prefix(text, room))
	for _, equals := range breaks {
		end, next := -1, 0
		for _, mark := range equals {
			kept := len(strings.TrimSpace(mark))
			at := strings.LastIndex(text[:min(len(text), most-kept+len(mark))], mark)
			if at >= 0 && at+kept > end {
				end, next = at+kept, at+len(mark)
			}
		}
		if end >= max(least, 1) {
			return strings.TrimSuffix(text[:end], "\r"), text[next:]
		}
	}
	for end := most; end >= max(least, 1); end-- {
		if utf8.RuneStart(text[end]) && !joined(text[:end], text[end:]) {
			return text[:end], text[end:]
		}
	}
	return text[:most], text[most:]
}

// joined reports whether the code points on both sides of a cut are one character.
func joined(before, after string) bool {
	const joiner = '\u200d'
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	if isFlagHalf(next) {
		const halfBytes = 4
		return (len(before)-len(strings.TrimRightFunc(before, isFlagHalf)))/halfBytes%2 == 1
	}
	isSkinTone, isTag := next >= 0x1F3FB && next <= 0x1F3FF, next >= 0xE0020 && next <= 0xE007F
	return last == joiner || next == joiner || unicode.IsMark(next) || isSkinTone || isTag
}

func isFlagHalf(r rune) bool { return r >= 0x1F1E6 && r <= 0x1F1FF }

// codeBlock is the opening of a fenced block: its line, and where that starts.
type codeBlock struct {
	line, marker string
	start        int
}

var fenceLine = regexp.MustCompile("(?m)^ *(`{3,}|~{3,})([^`\r\n]*)\r?$")

// openBlock returns the code block that is open at the end of text.
func openBlock(text string) (block codeBlock, open bool) {
	for _, at := range fenceLine.FindAllStringSubmatchIndex(text, -1) {
		marker, label := text[at[2]:at[3]], text[at[4]:at[5]]
		if !open {
			block, open = codeBlock{text[at[0]:at[5]], marker, at[0]}, true
		} else if strings.HasPrefix(marker, block.marker) && strings.TrimSpace(label) == "" {
			open = false
		}
	}
	return block, open
}

// prefix returns as much of text as fits in room UTF-16 code units.
func prefix(text string, room int) string {
	for at, r := range text {
		if room -= utf16.RuneLen(r); room < 0 {
			return text[:at]
		}
	}
	return text
}

func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}
