package events

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// maxQuoted bounds how much of a bad value an error repeats.
const maxQuoted = 64

var (
	types    = Type("").Values()
	expects  = Expect("").Values()
	modes    = Mode("").Values()
	chats    = Chat("").Values()
	purposes = Purpose("").Values()
	stops    = Stop("").Values()
	effects  = Effect("").Values()
	tos      = To("").Values()
)

func (d *Decoder) readField(e *Event, s *shape, f field) (err *Error) {
	switch f {
	case fSession:
		e.Session, err = d.readID(f)
	case fTurn:
		e.Turn, err = d.readID(f)
	case fInput:
		e.Input, err = d.readID(f)
	case fAttempt:
		e.Attempt, err = d.readID(f)
	case fResponse:
		e.Response, err = d.readID(f)
	case fCall:
		e.Call, err = d.readID(f)
	case fSend:
		e.Send, err = d.readID(f)
	case fWait:
		e.Wait, err = d.readID(f)

	case fRuntime:
		e.Runtime, err = d.readString(f, MaxIDBytes)
	case fPolicy:
		e.Policy, err = d.readString(f, MaxIDBytes)
	case fModel:
		e.Model, err = d.readString(f, MaxIDBytes)
	case fName:
		e.Name, err = d.readString(f, MaxIDBytes)
	case fText:
		e.Text, err = d.readString(f, MaxTextBytes)
	case fError:
		e.Error, err = d.readString(f, MaxTextBytes)
	case fReceipt:
		// Channels name a message in their own ways; no rule reads it.
		e.Receipt = textOf(d.raw[f])

	case fExpect:
		e.Expect, err = readListed(d, f, expects)
	case fMode:
		e.Mode, err = readListed(d, f, modes)
	case fChat:
		e.Chat, err = readListed(d, f, chats)
	case fPurpose:
		e.Purpose, err = readListed(d, f, purposes)
	case fStop:
		e.Stop, err = readListed(d, f, stops)
	case fEffect:
		e.Effect, err = readListed(d, f, effects)
	case fTo:
		e.To, err = readListed(d, f, tos)
	case fKind:
		e.Kind, err = readListed(d, f, s.kinds)
	case fStatus:
		e.Status, err = readListed(d, f, s.statuses)

	case fTerminal:
		e.Terminal, err = d.readFlag(f)
	case fRetryable:
		e.Retryable, err = d.readFlag(f)
	case fWillRetry:
		e.WillRetry, err = d.readFlag(f)
	case fFinal:
		e.Final = new(bool)
		*e.Final, err = d.readFlag(f)

	case fPosition:
		e.Position, err = readCount(f, d.raw[f], 1)
	case fDecision:
		e.Decision, err = readCount(f, d.raw[f], 1)
	case fCalls:
		e.Calls = new(int)
		*e.Calls, err = readCount(f, d.raw[f], 0)

	case fAt:
		e.At, err = d.readTime(f)
	case fTime:
		e.Time, err = d.readTime(f)
	case fUsage:
		e.Usage, err = readUsage(d.raw[f])
	case fLabels:
		e.Labels, err = readLabels(d.raw[f])
	case fMeta:
		e.Meta, err = d.readMeta()
	default: // The type has been read.
	}
	return err
}

func (d *Decoder) readID(f field) (string, *Error) {
	id, err := d.readString(f, MaxIDBytes)
	if err == nil && id == "" {
		err = invalid(f, "is empty")
	}
	return id, err
}

func (d *Decoder) readString(f field, limit int) (string, *Error) {
	if d.raw[f][0] != '"' {
		return "", wrong(f, d.raw[f], "a string")
	}
	text := unquote(d.raw[f])
	if len(text) > limit {
		err := invalid(f, "has %d bytes; the limit is %d", len(text), limit)
		err.Code = ErrTooLarge
		return "", err
	}
	if d.recent[f] != string(text) {
		d.recent[f] = string(text)
	}
	return d.recent[f], nil
}

func (d *Decoder) readMeta() ([]byte, *Error) {
	raw := d.raw[fMeta]
	if raw[0] != '{' {
		return nil, wrong(fMeta, raw, "a JSON object")
	}
	if deeperThan(raw, MaxMetaDepth) {
		err := invalid(fMeta, "nests more than %d deep", MaxMetaDepth)
		err.Code = ErrTooLarge
		return nil, err
	}
	return append(d.spare, raw...), nil
}

// deeperThan walks a valid JSON value only if it has enough brackets to be that deep.
func deeperThan(value []byte, depth int) bool {
	if len(value) <= 2*depth || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= depth {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(value), wire)
	for tokens.StackDepth() <= depth {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func readListed[T ~string](d *Decoder, f field, values []T) (T, *Error) {
	raw := d.raw[f]
	if raw[0] == '"' {
		text := unquote(raw)
		for _, v := range values {
			if string(v) == string(text) {
				return v, nil
			}
		}
		if v, err := Parse(string(text), values); err == nil {
			return v, nil
		}
	}
	return "", wrong(f, raw, oneOf(values))
}

// Parse returns the listed value that text spells, in any letter case.
func Parse[T ~string](text string, values []T) (T, error) {
	for _, v := range values {
		if strings.EqualFold(string(v), strings.TrimSpace(text)) {
			return v, nil
		}
	}
	return "", errors.New(strconv.Quote(Clip(text, maxQuoted)) + " is not " + oneOf(values))
}

func oneOf[T ~string](values []T) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = string(v)
	}
	return "one of " + strings.Join(names, ", ")
}

func (d *Decoder) readFlag(f field) (bool, *Error) {
	if raw := d.raw[f]; raw[0] != 't' && raw[0] != 'f' {
		return false, wrong(f, raw, "true or false, without quotes")
	}
	return d.raw[f][0] == 't', nil
}

// readCount takes 2.0 as 2, since some encoders write every number that way.
func readCount(f field, raw []byte, least int) (int, *Error) {
	n, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || n != math.Trunc(n) || n < float64(least) || n > math.MaxInt32 {
		return 0, wrong(f, raw, "a whole number from "+strconv.Itoa(least))
	}
	return int(n), nil
}

func (d *Decoder) readTime(f field) (time.Time, *Error) {
	if raw := d.raw[f]; raw[0] == '"' {
		var t time.Time
		if t.UnmarshalJSON(raw) == nil && inRange(t) {
			return t.UTC(), nil
		}
		if t, err := ParseTime(string(unquote(raw))); err == nil {
			return t, nil
		}
	}
	return time.Time{}, wrong(f, d.raw[f], timeForm)
}

const timeForm = "an RFC 3339 time with its zone, such as 2027-01-04T09:00:00Z"

// ParseTime reads an RFC 3339 time as UTC. Like the RFC it takes a space for
// the T, and either letter case. It never guesses a zone.
func ParseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1))
	if err != nil || !inRange(t) {
		return time.Time{}, errors.New(strconv.Quote(Clip(text, maxQuoted)) + " is not " + timeForm)
	}
	return t.UTC(), nil
}

// inRange leaves room to add any deadline and still write the result as JSON.
func inRange(t time.Time) bool {
	const earliest, latest = -62135596800, 221845392000 // years 1 and 9000
	return t.Unix() >= earliest && t.Unix() < latest
}

func readUsage(raw []byte) (Usage, *Error) {
	var counts struct {
		Input  float64 `json:"input_tokens,case:ignore"`
		Output float64 `json:"output_tokens,case:ignore"`
	}
	if Unmarshal(raw, &counts) != nil || min(counts.Input, counts.Output) < 0 || max(counts.Input, counts.Output) > math.MaxInt32 {
		return Usage{}, wrong(fUsage, raw, `token counts, such as {"input_tokens":900,"output_tokens":40}`)
	}
	return Usage{int(counts.Input), int(counts.Output)}, nil
}

func readLabels(raw []byte) (map[string]string, *Error) {
	var members map[string]jsontext.Value
	if Unmarshal(raw, &members) != nil {
		return nil, wrong(fLabels, raw, `an object, such as {"team":"support"}`)
	}
	labels := make(map[string]string, len(members))
	for key, value := range members {
		labels[key] = textOf(value)
		if len(members) > MaxLabels || max(len(key), len(labels[key])) > MaxIDBytes {
			err := invalid(fLabels, "may hold %d labels, with keys and values of %d bytes", MaxLabels, MaxIDBytes)
			err.Code = ErrTooLarge
			return nil, err
		}
	}
	return labels, nil
}

// textOf returns a string's content, and any other value as it is written.
func textOf(raw []byte) string {
	if raw[0] == '"' {
		return string(unquote(raw))
	}
	return string(raw)
}

// unquote returns the content of a string that the tokenizer has accepted.
func unquote(raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	// The only error left is half a surrogate pair, which becomes U+FFFD.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw)
	return text
}

// wrong never repeats a message text: errors reach logs.
func wrong(f field, raw []byte, want string) *Error {
	if f == fText || f == fError || f == fMeta {
		return invalid(f, "must be %s", want)
	}
	return invalid(f, "must be %s, not %s", want, Clip(strings.Join(strings.Fields(string(raw)), " "), maxQuoted))
}
