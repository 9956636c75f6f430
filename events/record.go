package events

import "errors"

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
		return Append(dst, struct {
			Type string `json:"type"`
			*Decision
		}{typeDecision, r.Decision})
	case r.Mark != nil:
		return Append(dst, struct {
			Type string `json:"type"`
			*Mark
		}{typeMark, r.Mark})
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
