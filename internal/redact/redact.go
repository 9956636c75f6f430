// Package redact makes a log safe to share, and keeps its verdicts.
//
// Texts, ids and labels become keyed digests, so that equal ones stay equal and
// none can be guessed. Errors, receipts and free-form meta are dropped. What
// stays is the order and times of events, and the names of runtimes, models,
// tools and policies.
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
		return events.Record{Event: x.event(*r.Event)}
	case r.Decision != nil:
		d := r.Decision.Logged()
		x.ids(&d.Session, &d.Turn, &d.Attempt, &d.Send, &d.Input)
		d.ID = events.DecisionID(d.Key(), d.Number)
		return events.Record{Decision: d}
	default:
		m := *r.Mark
		x.ids(&m.Session, &m.Turn, &m.Attempt, &m.Send)
		return events.Record{Mark: &m}
	}
}

func (x *Redactor) event(e events.Event) *events.Event {
	x.ids(&e.Session, &e.Turn, &e.Input, &e.Attempt, &e.Response, &e.Call, &e.Send, &e.Wait)
	e.Text, e.Error, e.Receipt = x.text(e.Text), "", ""

	inferred := e.Provenance().Inferred
	if e.Meta = nil; inferred {
		e.Meta = events.Provenance{Inferred: true}.Meta()
	}
	if labels := e.Labels; labels != nil {
		e.Labels = make(map[string]string, len(labels))
		for key, value := range labels {
			e.Labels[x.digest(key)] = x.digest(value)
		}
	}
	return &e
}

func (x *Redactor) ids(ids ...*string) {
	for _, id := range ids {
		if *id != "" {
			*id = x.digest(*id)
		}
	}
}

// text keeps all that the rules read of a text: its class, where it has the
// silence token, and which other texts it is the same as.
func (x *Redactor) text(text string) string {
	class, visible := projector.Classify(text, events.ExpectRequired)
	switch class {
	case projector.Empty:
		return ""
	case projector.Silent: // It holds the token and punctuation, and nothing else.
		return text
	default:
		before, after, _ := strings.Cut(text, visible)
		return before + "[text " + x.digest(projector.Normalize(visible)) + "]" + onNewLine(after)
	}
}

// onNewLine keeps a trailing token a signal, now that no sentence ends before it.
func onNewLine(after string) string {
	if after = strings.TrimSpace(after); after == "" {
		return ""
	}
	return "\n" + after
}

func (x *Redactor) digest(text string) string {
	mac := hmac.New(sha256.New, x.key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}
