package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxWarnings bounds the warnings that one decoder keeps.
const maxWarnings = 16

// Decoder reads and validates events and records, one JSON object at a time.
// The zero value is ready. It is not safe for concurrent use, and what it
// returns shares no memory with its input.
type Decoder struct {
	input  bytes.Buffer
	data   []byte
	tokens jsontext.Decoder

	// The members of the object in hand. They are gathered first and read
	// afterwards, since the type says which count and may come last.
	raw     [fieldCount][]byte
	present fieldSet
	unknown []string

	// recent holds each field's last value, which the next event often shares.
	recent   [fieldCount]string
	warnings []string
	// spare is the meta of an event that is being overwritten.
	spare []byte
}

// Record decodes one line of a log: an event, a decision or a mark.
func (d *Decoder) Record(data []byte) (Record, error) { return d.RecordInto(data, new(Event)) }

// RecordInto is [Decoder.Record] that overwrites e, and the bytes of its Meta, if
// the line is an event.
func (d *Decoder) RecordInto(data []byte, e *Event) (Record, error) {
	if err := d.begin(data); err != nil {
		return Record{}, err
	}
	r, err := d.record(e)
	if err != nil {
		return Record{}, err
	}
	if len(bytes.TrimSpace(data[d.tokens.InputOffset():])) > 0 {
		return Record{}, Errorf(ErrInvalidJSON, "more follows the JSON object; put each one on a line of its own")
	}
	return r, nil
}

// Warnings returns what was ignored since the last call, each thing once.
func (d *Decoder) Warnings() []string {
	warnings := d.warnings
	d.warnings = nil
	return warnings
}

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

func borrowDecoder() *Decoder {
	d, _ := decoders.Get().(*Decoder)
	return d
}

func (d *Decoder) giveBack() {
	d.warnings = nil
	decoders.Put(d)
}

func (d *Decoder) begin(data []byte) *Error {
	if !utf8.Valid(data) {
		return Errorf(ErrInvalidJSON, "the text is not UTF-8; save or send it as UTF-8")
	}
	// The tokenizer reads a bytes.Buffer in place, so values are slices of data.
	d.data, d.input = data, *bytes.NewBuffer(data)
	d.tokens.Reset(&d.input, wire)
	return nil
}

func (d *Decoder) record(e *Event) (Record, *Error) {
	object, err := d.gather()
	if err != nil {
		return Record{}, err
	}
	var r Record
	switch string(d.raw[fType]) {
	case `"` + typeDecision + `"`:
		r.Decision = new(Decision)
		err = d.readLogged(object, r.Decision, &r.Decision.Session, &r.Decision.Turn)
	case `"` + typeMark + `"`:
		r.Mark = new(Mark)
		err = d.readLogged(object, r.Mark, &r.Mark.Session, &r.Mark.Turn)
	default:
		d.spare = e.Meta[:0]
		r.Event, *e = e, Event{}
		err = d.readEvent(e)
		d.spare = nil
	}
	return r, err
}

// gather notes the members of the next object and returns the whole of it.
func (d *Decoder) gather() ([]byte, *Error) {
	d.present, d.unknown, d.raw[fType] = 0, d.unknown[:0], nil
	open, err := d.tokens.ReadToken()
	if err != nil {
		return nil, syntaxError(err)
	}
	if open.Kind() != '{' {
		return nil, Errorf(ErrInvalidEvent, `an event is a JSON object, such as {"type":"turn.started","session":"s","turn":"t"}`)
	}
	start := d.tokens.InputOffset() - 1
	for d.tokens.PeekKind() != '}' {
		name, err := d.value()
		if err != nil {
			return nil, syntaxError(err)
		}
		value, err := d.value()
		if err != nil {
			return nil, syntaxError(err)
		}
		if err := d.note(name, value); err != nil {
			return nil, err
		}
	}
	if _, err := d.tokens.ReadToken(); err != nil {
		return nil, syntaxError(err)
	}
	return d.data[start:d.tokens.InputOffset()], nil
}

// value returns the next value as a slice that outlives later reads.
func (d *Decoder) value() ([]byte, error) {
	v, err := d.tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(d.tokens.InputOffset())
	return d.data[end-len(v) : end], nil
}

func (d *Decoder) note(quoted, value []byte) *Error {
	f, known := fieldNamed(quoted[1 : len(quoted)-1])
	if !known {
		name := unquote(quoted)
		if f, known = fieldNamed(bytes.ToLower(name)); !known {
			if len(d.unknown) < maxWarnings {
				d.unknown = append(d.unknown, string(name))
			}
			return nil
		}
	}
	if d.present.has(f) {
		return invalid(f, "is given twice")
	}
	if value[0] != 'n' { // null is the same as absent
		d.present |= 1 << f
		d.raw[f] = value
	}
	return nil
}

func (d *Decoder) readEvent(e *Event) *Error {
	s, err := d.shape()
	if err != nil {
		return err
	}
	e.Type = s.of
	allowed := s.required | s.optional
	for f := range (s.required &^ d.present).all {
		return inType(s.of, invalid(f, "is missing"))
	}
	for f := range (d.present & allowed).all {
		if err := d.readField(e, s, f); err != nil {
			return inType(s.of, err)
		}
	}
	if e.Stop == StopToolUse && e.Calls == nil {
		return inType(s.of, invalid(fCalls, "is missing; with stop tool_use it counts the response's tools and sends"))
	}
	for f := range (d.present &^ allowed).all {
		d.ignore(s.of, fieldNames[f])
	}
	for _, name := range d.unknown {
		d.ignore(s.of, name)
	}
	return nil
}

func (d *Decoder) shape() (*shape, *Error) {
	if !d.present.has(fType) {
		return nil, invalid(fType, "is missing")
	}
	t, err := readListed(d, fType, types)
	if err != nil {
		return nil, err
	}
	return shapes[slices.Index(types, t)], nil
}

// readLogged reads a decision or a mark. The projector checks the rest of it
// against the turn.
func (d *Decoder) readLogged(object []byte, v any, session, turn *string) (err *Error) {
	if err := Unmarshal(object, v); err != nil {
		return Errorf(ErrInvalidEvent, "not a %s as Turnkeeper exports it: %v", unquote(d.raw[fType]), err)
	}
	for f := range (setOf(fSession, fTurn) &^ d.present).all {
		return invalid(f, "is missing")
	}
	if *session, err = d.readID(fSession); err != nil {
		return err
	}
	*turn, err = d.readID(fTurn)
	return err
}

func (d *Decoder) ignore(t Type, name string) {
	if len(d.warnings) == maxWarnings {
		return
	}
	warning := fmt.Sprintf("%s has no field %q; it was ignored", t, Clip(name, maxQuoted))
	if !slices.Contains(d.warnings, warning) {
		d.warnings = append(d.warnings, warning)
	}
}

func syntaxError(err error) *Error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Errorf(ErrInvalidJSON, "the JSON ends too soon")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return Errorf(ErrInvalidJSON, "not valid JSON at byte %d: %v", syntax.ByteOffset+1, syntax.Err)
	}
	return Errorf(ErrInvalidJSON, "not valid JSON: %v", err)
}

func invalid(f field, format string, args ...any) *Error {
	name := fieldNames[f]
	return &Error{Code: ErrInvalidEvent, Field: name, Message: fmt.Sprintf("field %q ", name) + fmt.Sprintf(format, args...)}
}

func inType(t Type, err *Error) *Error {
	err.Message = string(t) + ": " + err.Message
	return err
}
