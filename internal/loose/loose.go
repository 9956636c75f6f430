// Package loose reads the JSON of other programs, whose fields come and go, and
// change their types, from one release to the next.
package loose

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var (
	lenient  = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	skipping = json.JoinOptions(lenient, jsonv1.ReportErrorsWithLegacySemantics(true))
)

// Decode reads one JSON object into a struct that serves many kinds of message.
// A kind that we do not know may use one of its names for a value of another
// type; only then is the line read a second time, passing over such values.
func Decode(data []byte, into any) error {
	err := json.Unmarshal(data, into, lenient)
	if _, mismatch := errors.AsType[*json.SemanticError](err); mismatch {
		if jsontext.Value(data).Kind() != '{' {
			return errors.New("not a JSON object")
		}
		if _, err = jsontext.NewDecoder(bytes.NewBuffer(data), lenient).ReadValue(); err == nil {
			_ = json.Unmarshal(data, into, skipping) // It reports the mismatch again.
		}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return err
}

// Value is a JSON value that is decoded only if it turns out to matter. It is a
// slice of the line, which json.Unmarshal reads in place, so it must not be kept.
type Value []byte

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (v *Value) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	*v = Value(value)
	return err
}

// Present reports whether there is a value, and it is not null.
func (v Value) Present() bool { return len(v) > 0 && v[0] != 'n' }

// Text returns the content of a string, and "" for any other value.
func (v Value) Text() string {
	if len(v) == 0 || v[0] != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v) // Invalid UTF-8 becomes U+FFFD.
	return string(text)
}

// Texts returns a string, or the text of each part in a list of content.
func (v Value) Texts() []string {
	if len(v) == 0 || v[0] != '[' {
		return []string{v.Text()}
	}
	var parts []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(v, &parts, skipping) // A part without text says nothing.
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	return texts
}

// Object decodes a JSON object, given as itself or as the content of a string.
func (v Value) Object(into any) bool {
	if len(v) > 0 && v[0] == '"' {
		v = Value(v.Text())
	}
	return jsontext.Value(v).Kind() == '{' && Decode(v, into) == nil
}

// Number returns a number, quoted or not, and 0 for any other value.
func (v Value) Number() int64 {
	const exact = 1 << 53
	if !v.Present() {
		return 0
	}
	n, err := strconv.ParseFloat(string(bytes.Trim(v, `"`)), 64)
	if err != nil || !(math.Abs(n) < exact) {
		return 0
	}
	return int64(n)
}

// TimeOr reads milliseconds since 1970, and returns fallback if there is no
// time that an event could carry.
func (v Value) TimeOr(fallback time.Time) time.Time {
	const year9000 = 221845392000e3
	m := v.Number()
	if m <= 0 || m >= year9000 {
		return fallback
	}
	return time.UnixMilli(m).UTC()
}

// Count returns a number of tokens within what an event can carry.
func (v Value) Count() int { return int(min(max(v.Number(), 0), math.MaxInt32)) }
