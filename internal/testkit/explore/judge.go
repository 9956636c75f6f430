package explore

import (
	"cmp"
	"slices"
)

// kind is what the model meant a text as.
type kind string

const (
	answer   kind = "answer"
	progress kind = "progress"
)

// text is something that the model wrote.
type text struct {
	kind  kind
	words []string
	// offered are the words that were handed over for the user.
	// lastOffer numbers the last of those among all the words of messages.
	offered   []string
	lastOffer int
	// knows and input are what the model had been given, in that call of it.
	knows, input, call int
}

// observed is all that the judge has beside the chat.
type observed struct {
	texts []*text
	// writes counts how often the one write took effect.
	writes int
	// alerted is true if the operator was told that a user may have been wronged.
	alerted bool

	// inputs counts the user's messages, of which some were requeued.
	inputs, requeued int
	stopped          bool
	// input and knows are the model's at its last input and its last result.
	input, knows int
	// unreported is true while work has ended that the model has not been woken for.
	unreported bool
	// The channel refused a text for good, left one unconfirmed, or could not say later whether it arrived.
	refused, unheard, doubted bool
	// calls counts those of the model, and offers the words of its messages.
	calls, offers int
}

func (o *observed) offer(word string) {
	for _, t := range o.texts {
		if slices.Contains(t.words, word) && !slices.Contains(t.offered, word) {
			o.offers++
			t.offered, t.lastOffer = append(t.offered, word), o.offers
		}
	}
}

// arrival is how much of a text the user has.
type arrival struct {
	*text
	// have counts its words in the chat.
	have int
}

func (a arrival) whole() bool { return a.have == len(a.words) }

// complete is whole, or else all that was handed over before its worker died.
func (a arrival) complete() bool { return a.have > 0 && a.have == len(a.offered) }

// judge returns the harm that the user came to, or nothing.
func (o *observed) judge(c *chat) string {
	var answers, lines []arrival
	for _, t := range o.texts {
		a := arrival{text: t}
		for _, word := range t.words {
			times := 0
			for _, p := range c.posts {
				if p.send.Text == word && !p.gone {
					times++
				}
			}
			if a.have += min(times, 1); times > 1 && (t.kind == answer || !o.unheard) {
				return "doubled answer: " + word + " is in the chat twice"
			}
		}
		if t.kind == answer {
			answers = append(answers, a)
		} else {
			lines = append(lines, a)
		}
	}
	if o.writes > 1 {
		return "repeated write"
	}
	if harm := cmp.Or(doubled(answers), o.falseApology(c, answers), o.strandedDraft(c, answers)); harm != "" || o.stopped {
		return harm
	}
	return cmp.Or(o.lost(answers), o.silence(c, answers, lines))
}

// doubled finds an answer that tells the user nothing new after another.
func doubled(answers []arrival) string {
	for i, a := range answers {
		for _, b := range answers[:i] {
			if a.whole() && b.whole() && a.knows == b.knows {
				return "doubled answer: " + a.words[0] + " knows no more than " + b.words[0]
			}
		}
	}
	return ""
}

// falseApology finds a notice although the answer to the latest input was written, and could arrive.
func (o *observed) falseApology(c *chat, answers []arrival) string {
	notices := 0
	for _, p := range c.posts {
		if p.send.Text != apology {
			continue
		}
		if notices++; notices > 1+o.input {
			return "false apology: there are two"
		}
		for _, a := range slices.Backward(answers) {
			if len(a.offered) == 0 || a.call > p.call {
				continue
			}
			if a.whole() && a.input == p.input && a.lastOffer <= p.offers && !o.refused {
				return "false apology: it came after " + a.words[0] + " was written"
			}
			break
		}
	}
	return ""
}

func (o *observed) strandedDraft(c *chat, answers []arrival) string {
	answered := slices.ContainsFunc(answers, func(a arrival) bool { return a.whole() && a.input == o.input })
	for _, p := range c.posts {
		if p.send.Text == draft && !p.gone && p.traceable && !o.alerted && answered {
			return "stranded draft"
		}
	}
	return ""
}

// lost finds an answer that the user lacks, or has half of, with no newer one in its place.
func (o *observed) lost(answers []arrival) string {
	for i, a := range answers {
		replaced := slices.ContainsFunc(answers, func(b arrival) bool { return b.text != a.text && b.complete() && b.input >= a.input })
		overtaken := slices.ContainsFunc(answers[i+1:], func(b arrival) bool { return len(b.offered) > 0 })
		switch {
		case a.whole() || replaced || a.have == 0 && overtaken:
		case len(a.offered) < len(a.words) && (a.have == 0 || o.alerted || o.calls > a.call):
			// Its worker died before anyone else had all of it, and the model was asked again.
		case o.alerted && (o.refused || o.doubted):
		case o.refused && a.input < o.input: // The model saw the refusal, and has gone on to a newer message.
		case a.have > 0:
			return "halved answer: " + a.words[0]
		default:
			return "lost answer: " + a.words[0]
		}
	}
	return ""
}

// silence finds a user who is left waiting while nobody knows.
func (o *observed) silence(c *chat, answers, lines []arrival) string {
	answered := slices.ContainsFunc(answers, func(a arrival) bool { return a.complete() && a.input == o.input })
	informed := slices.ContainsFunc(lines, func(a arrival) bool { return a.whole() && a.input == o.input && a.knows >= o.knows })
	notified := slices.ContainsFunc(c.posts, func(p *post) bool { return p.send.Text == apology && p.input == o.input })
	switch {
	case o.input+o.requeued < o.inputs-1:
		return "hang: a message reached neither the model nor a turn of its own"
	case o.alerted:
		return ""
	case !answered && !informed && !notified:
		return "hang: the user has no answer and no notice, and the operator no alert"
	case o.unreported && !notified:
		return "lost answer: the work ended, and the model was never woken"
	default:
		return ""
	}
}
