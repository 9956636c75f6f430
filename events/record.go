package events

import (
	"cmp"
	"errors"
	"slices"
)

// Record is one line of a turn's log. Exactly one field is set. In JSON an
// event is itself, and the others have the type "decision" or "mark".
type Record struct {
	Event    *Event
	Decision *Decision
	Mark     *Mark
}

const (
	typeDecision = "decision"
	typeMark     = "mark"
)

// typedDecision and typedMark are those records as they are in JSON.
type (
	typedDecision struct {
		Type string `json:"type"`
		*Decision
	}
	typedMark struct {
		Type string `json:"type"`
		*Mark
	}
)

func (d typedDecision) unknownValue() string {
	return cmp.Or(unlisted(d.Kind), unlisted(d.Reason), unlisted(d.Outcome))
}

func (m typedMark) unknownValue() string {
	value := cmp.Or(unlisted(m.Kind), unlisted(m.Reason), unlisted(m.Timer), unlisted(m.Status), unlisted(m.Outcome))
	if m.Policy != nil {
		return cmp.Or(value, unlisted(m.Policy.OnStall))
	}
	return value
}

// unlisted returns a value unless it is one of its type's.
func unlisted[T interface {
	~string
	Values() []T
}](value T) string {
	if value == "" || slices.Contains(value.Values(), value) {
		return ""
	}
	return string(value)
}

// Key returns the turn that the record belongs to.
func (r Record) Key() Key {
	switch {
	case r.Event != nil:
		return r.Event.Key()
	case r.Decision != nil:
		return r.Decision.Key()
	default:
		return Key{r.Mark.Session, r.Mark.Turn}
	}
}

// AppendJSON adds the record to dst as one JSON object, without a line end.
func (r Record) AppendJSON(dst []byte) ([]byte, error) {
	switch {
	case r.Event != nil:
		return r.Event.appendJSON(dst)
	case r.Decision != nil:
		return Append(dst, typedDecision{typeDecision, r.Decision})
	case r.Mark != nil:
		return Append(dst, typedMark{typeMark, r.Mark})
	default:
		return dst, errors.New("encode an empty record")
	}
}

// MarshalJSON implements json.Marshaler.
func (r Record) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil) }

// UnmarshalJSON implements json.Unmarshaler, and validates as a [Decoder] does.
func (r *Record) UnmarshalJSON(data []byte) (err error) {
	d := borrowDecoder()
	defer d.giveBack()
	*r, err = d.Record(data)
	return err
}
