package projector

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// positionedText is a text that a logged decision can refer to.
type positionedText struct {
	// written is earlier than position if the event only repeats the text.
	position, written int
	text              string
	closing           bool // it is a response's, and so may carry the silence token
}

func (t *Turn) keepText(text string, written int, closing bool) {
	if text != "" {
		t.texts = append(t.texts, positionedText{t.position, written, text, closing})
	}
}

func (t *Turn) findText(position int) (int, bool) {
	return slices.BinarySearchFunc(t.texts, position, func(p positionedText, position int) int {
		return cmp.Compare(p.position, position)
	})
}

// textAt returns what the user is to see of an event's text, if it has one.
func (t *Turn) textAt(position int) string {
	i, found := t.findText(position)
	if !found {
		return ""
	}
	text := t.texts[i].text
	if t.texts[i].closing {
		_, text = Classify(text, events.ExpectRequired)
	}
	return text
}

func (t *Turn) writtenAt(position int) int {
	if i, found := t.findText(position); found {
		return t.texts[i].written
	}
	return position
}

func (t *Turn) checkTexts(d *events.Decision) error {
	for _, position := range append([]int{d.TextFrom}, d.SentFrom...) {
		if _, found := t.findText(position); position != 0 && !found {
			return fmt.Errorf("event %d has no text", position)
		}
	}
	return nil
}
