// Package redact makes a log safe to share, and keeps its verdicts.
//
// It builds each record anew from what is allowed, so a field that is added
// later stays out until it is named. Texts, ids and labels become keyed digests,
// so that equal ones stay equal and none can be guessed. What stays is the order
// and times of events, and the names of runtimes, models, tools and policies.
package redact

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/projector"
)

// Redactor redacts the records of one export. Its key is never written down, so
// two exports cannot be matched against each other.
type Redactor struct{ key []byte }

// New returns a Redactor with a fresh key.
func New() *Redactor { return &Redactor{key: []byte(rand.Text())} }

// Record returns a redacted copy.
func (x *Redactor) Record(r events.Record) events.Record {
	switch {
	case r.Event != nil:
		e := r.Event.Redacted(x.digest, x.text)
		if r.Event.Provenance().Inferred {
			e.Meta = events.Provenance{Inferred: true}.Meta()
		}
		return events.Record{Event: e}
	case r.Decision != nil:
		return events.Record{Decision: x.decision(r.Decision)}
	default:
		m := r.Mark
		return events.Record{Mark: &events.Mark{
			Session: x.digest(m.Session), Turn: x.digest(m.Turn), Attempt: x.digest(m.Attempt), Send: x.digest(m.Send),
			Kind: m.Kind, Time: m.Time, Reason: m.Reason, Timer: m.Timer, Status: m.Status, Outcome: m.Outcome, Policy: m.Policy,
		}}
	}
}

func (x *Redactor) decision(d *events.Decision) *events.Decision {
	out := &events.Decision{
		Session: x.digest(d.Session), Turn: x.digest(d.Turn), Number: d.Number, Runtime: d.Runtime,
		Kind: d.Kind, Reason: d.Reason, Rule: d.Rule, Outcome: d.Outcome, Time: d.Time, After: d.After,
		Attempt: x.digest(d.Attempt), Send: x.digest(d.Send), Input: x.digest(d.Input), Replaces: x.digest(d.Replaces),
		TextFrom: d.TextFrom, TextOffset: d.TextOffset, SentFrom: d.SentFrom,
		Cause: d.Cause, Evidence: d.Evidence, Explanation: d.Explanation, WhyNot: d.WhyNot,
	}
	out.ID = events.DecisionID(out.Key(), out.Number)
	for _, w := range d.Work {
		out.Work = append(out.Work, events.Work{
			Attempt: x.digest(w.Attempt), Call: x.digest(w.Call), Wait: x.digest(w.Wait), Name: w.Name, Status: w.Status,
		})
	}
	return out
}

// text keeps a text's class, whether the silence token stands beside it, and
// which other texts it is the same as. No character of the original is copied.
func (x *Redactor) text(text string) string {
	class, visible := projector.Classify(text, events.ExpectRequired)
	switch class {
	case projector.Empty:
		return ""
	case projector.Silent:
		return projector.SilenceToken + "\n" + x.marks(text)
	default:
		before, after, _ := strings.Cut(text, visible)
		return strings.Repeat(projector.SilenceToken+"\n", strings.Count(before, projector.SilenceToken)) +
			"[text " + x.digest(projector.Normalize(visible)) + "]" +
			strings.Repeat("\n"+projector.SilenceToken, strings.Count(after, projector.SilenceToken))
	}
}

// marks is a digest in punctuation, which leaves a silent text silent.
func (x *Redactor) marks(text string) string {
	return strings.Map(func(digit rune) rune {
		return rune(".,:;!?-()[]{}*/#"[strings.IndexRune("0123456789abcdef", digit)])
	}, x.digest(projector.Normalize(text))[:8])
}

func (x *Redactor) digest(text string) string {
	if text == "" {
		return ""
	}
	mac := hmac.New(sha256.New, x.key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}
