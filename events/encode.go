package events

import (
	"cmp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// appendJSON gives the same bytes as [Append], several times faster. Every
// event passes through here on its way to the log, and most of its fields are
// empty, which reflection is slow to find out.
func (e *Event) appendJSON(dst []byte) ([]byte, error) {
	o := object{b: appendQuoted(append(dst, `{"type":`...), string(e.Type))}
	o.b = appendQuoted(o.member(fSession), e.Session)
	o.b = appendQuoted(o.member(fTurn), e.Turn)
	o.number(fPosition, e.Position)
	o.time(fAt, e.At)
	o.time(fTime, e.Time)

	o.text(fExpect, string(e.Expect))
	o.text(fMode, string(e.Mode))
	o.text(fChat, string(e.Chat))
	o.text(fRuntime, e.Runtime)
	o.text(fPolicy, e.Policy)
	if len(e.Labels) > 0 {
		o.take(Append(o.member(fLabels), e.Labels))
	}

	o.text(fInput, e.Input)
	o.text(fAttempt, e.Attempt)
	o.text(fResponse, e.Response)
	o.text(fCall, e.Call)
	o.text(fSend, e.Send)
	o.text(fWait, e.Wait)

	o.text(fPurpose, string(e.Purpose))
	o.text(fModel, e.Model)
	o.number(fDecision, e.Decision)

	o.text(fStop, string(e.Stop))
	if e.Calls != nil {
		o.b = strconv.AppendInt(o.member(fCalls), int64(*e.Calls), 10)
	}
	if e.Usage != (Usage{}) {
		o.take(Append(o.member(fUsage), &e.Usage))
	}

	o.text(fName, e.Name)
	o.text(fEffect, string(e.Effect))

	o.text(fKind, string(e.Kind))
	o.text(fTo, string(e.To))
	if e.Final != nil {
		o.b = strconv.AppendBool(o.member(fFinal), *e.Final)
	}
	o.text(fText, e.Text)

	o.text(fStatus, string(e.Status))
	o.flag(fTerminal, e.Terminal)
	o.flag(fRetryable, e.Retryable)
	o.flag(fWillRetry, e.WillRetry)
	o.text(fError, e.Error)
	o.text(fReceipt, e.Receipt)
	if e.Meta != nil {
		o.take(jsontext.AppendFormat(o.member(fMeta), e.Meta, wire))
	}
	return append(o.b, '}'), o.err
}

// object is a JSON object being written. Its methods leave out zero values.
type object struct {
	b   []byte
	err error
}

// member returns the bytes so far, ready for a field's value.
func (o *object) member(f field) []byte {
	return append(append(append(o.b, `,"`...), fieldNames[f]...), `":`...)
}

func (o *object) take(b []byte, err error) { o.b, o.err = b, cmp.Or(o.err, err) }

func (o *object) text(f field, s string) {
	if s != "" {
		o.b = appendQuoted(o.member(f), s)
	}
}

func (o *object) number(f field, n int) {
	if n != 0 {
		o.b = strconv.AppendInt(o.member(f), int64(n), 10)
	}
}

func (o *object) flag(f field, set bool) {
	if set {
		o.b = append(o.member(f), "true"...)
	}
}

func (o *object) time(f field, t time.Time) {
	if !t.IsZero() {
		o.take(t.AppendText(append(o.member(f), '"')))
		o.b = append(o.b, '"')
	}
}

func appendQuoted(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // Its one error is for invalid UTF-8, which it has replaced.
	return b
}
