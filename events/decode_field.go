package events

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// maxQuoted bounds how much of a bad value an error repeats.
const maxQuoted = 64

func (d *Decoder) readField(e *Event, s *shape, f *field) (err *Error) {
	raw := d.raw[f.index]
	switch to := f.in(e).(type) {
	case *string:
		if f.values != nil {
			*to, err = d.readListed(f, s.valuesOf(f))
		} else {
			*to, err = d.readString(f)
		}
	case *bool:
		*to, err = readFlag(f, raw)
	case **bool:
		*to = new(bool)
		**to, err = readFlag(f, raw)
	case *int:
		*to, err = readCount(f, raw)
	case **int:
		*to = new(int)
		**to, err = readCount(f, raw)
	case *float64:
		*to, err = readSeconds(f, raw)
	case *time.Time:
		*to, err = readTime(f, raw)
	case *Usage:
		*to, err = readUsage(f, raw)
	case *map[string]string:
		*to, err = readLabels(f, raw)
	case *jsontext.Value:
		*to, err = d.readMeta(f, raw)
	}
	return err
}

func (d *Decoder) readString(f *field) (string, *Error) {
	text := d.raw[f.index]
	switch {
	case text[0] == '"':
		text = unquote(text)
	case f.form == anyValue, f.form == identifier && isInteger(text):
	default:
		return "", wrong(f, text, "a string")
	}
	switch {
	case f.most > 0 && len(text) > f.most:
		return "", tooLarge(f, "has %d bytes; the limit is %d", len(text), f.most)
	case len(text) < f.least:
		return "", invalid(f, "is empty")
	case d.recent[f.index] != string(text):
		d.recent[f.index] = string(text)
	}
	return d.recent[f.index], nil
}

// isInteger looks only at the digits, since chat ids can be past any number type.
func isInteger(number []byte) bool { return len(bytes.TrimLeft(number, "-0123456789")) == 0 }

func (d *Decoder) readMeta(f *field, raw []byte) ([]byte, *Error) {
	if raw[0] != '{' {
		return nil, wrong(f, raw, "a JSON object")
	}
	if deeperThan(raw, MaxMetaDepth) {
		return nil, tooLarge(f, "nests more than %d deep", MaxMetaDepth)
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

func (d *Decoder) readListed(f *field, values []string) (string, *Error) {
	raw := d.raw[f.index]
	if raw[0] == '"' {
		text := unquote(raw)
		for _, v := range values {
			if v == string(text) {
				return v, nil
			}
		}
		if v, err := Parse(string(text), values); err == nil {
			return v, nil
		}
	}
	return "", wrong(f, raw, oneOf(values))
}

func readFlag(f *field, raw []byte) (bool, *Error) {
	if raw[0] != 't' && raw[0] != 'f' {
		return false, wrong(f, raw, "true or false, without quotes")
	}
	return raw[0] == 't', nil
}

// readCount takes 2.0 as 2, since some encoders write every number that way.
func readCount(f *field, raw []byte) (int, *Error) {
	n, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || n != math.Trunc(n) || n < float64(f.least) || n > math.MaxInt32 {
		return 0, wrong(f, raw, "a whole number from "+strconv.Itoa(f.least))
	}
	if f.most > 0 && int(n) > f.most {
		return 0, tooLarge(f, "is %d; the limit is %d", int(n), f.most)
	}
	return int(n), nil
}

func readSeconds(f *field, raw []byte) (float64, *Error) {
	n, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || n < 0 || n > math.MaxInt32 {
		return 0, wrong(f, raw, "a number of seconds, such as 30")
	}
	return n, nil
}

func readTime(f *field, raw []byte) (time.Time, *Error) {
	if raw[0] == '"' {
		var t time.Time
		if t.UnmarshalJSON(raw) == nil && inRange(t) {
			return t.UTC(), nil
		}
		if t, err := ParseTime(string(unquote(raw))); err == nil {
			return t, nil
		}
	}
	return time.Time{}, wrong(f, raw, timeForm)
}

func readUsage(f *field, raw []byte) (Usage, *Error) {
	var counts struct {
		Input  float64 `json:"input_tokens,case:ignore"`
		Output float64 `json:"output_tokens,case:ignore"`
	}
	if Unmarshal(raw, &counts) != nil || min(counts.Input, counts.Output) < 0 || max(counts.Input, counts.Output) > math.MaxInt32 {
		return Usage{}, wrong(f, raw, `token counts, such as {"input_tokens":900,"output_tokens":40}`)
	}
	return Usage{int(counts.Input), int(counts.Output)}, nil
}

func readLabels(f *field, raw []byte) (map[string]string, *Error) {
	var members map[string]jsontext.Value
	if Unmarshal(raw, &members) != nil {
		return nil, wrong(f, raw, `an object, such as {"team":"support"}`)
	}
	labels := make(map[string]string, len(members))
	for key, value := range members {
		labels[key] = textOf(value)
		if len(members) > MaxLabels || max(len(key), len(labels[key])) > MaxIDBytes {
			return nil, tooLarge(f, "may hold %d labels, with keys and values of %d bytes", MaxLabels, MaxIDBytes)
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
func wrong(f *field, raw []byte, want string) *Error {
	if f.privacy == prose || f.privacy == secret {
		return invalid(f, "must be %s", want)
	}
	return invalid(f, "must be %s, not %s", want, Clip(strings.Join(strings.Fields(string(raw)), " "), maxQuoted))
}

func tooLarge(f *field, format string, args ...any) *Error {
	err := invalid(f, format, args...)
	err.Code = ErrTooLarge
	return err
}
