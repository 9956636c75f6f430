package events

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxWarnings bounds the warnings that one decoder keeps.
const maxWarnings = 16

// Decoder reads and validates events and records, one JSON object at a time.
// The zero value is ready. It is not safe for concurrent use, and what it
// returns shares no memory with its input.
type Decoder struct {
	// Strict refuses a field that is unknown, where it would be ignored. A log
	// has none, unless a later release wrote it.
	Strict bool

	input  bytes.Buffer
	data   []byte
	tokens jsontext.Decoder

	// The members of the object in hand. They are gathered first and read
	// afterwards, since the type says which count and may come last.
	raw     [maxFields][]byte
	present fieldSet
	unknown []string

	// recent holds each field's last value, which the next event often shares.
	recent   [maxFields]string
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
	switch string(d.raw[fType.index]) {
	case `"` + typeDecision + `"`:
		r.Decision = new(Decision)
		err = d.readLogged(object, &typedDecision{Decision: r.Decision}, &r.Decision.Session, &r.Decision.Turn)
	case `"` + typeMark + `"`:
		r.Mark = new(Mark)
		err = d.readLogged(object, &typedMark{Mark: r.Mark}, &r.Mark.Session, &r.Mark.Turn)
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
	d.present, d.unknown, d.raw[fType.index] = 0, d.unknown[:0], nil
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
	f := fieldNamed(quoted[1 : len(quoted)-1])
	if f == nil {
		f = fieldNamed(bytes.ToLower(unquote(quoted)))
	}
	if f == nil {
		if len(d.unknown) < maxWarnings {
			d.unknown = append(d.unknown, string(unquote(quoted)))
		}
		return nil
	}
	if d.present.has(f) {
		return invalid(f, "is given twice")
	}
	if value[0] != 'n' { // null is the same as absent
		d.present |= f.bit()
		d.raw[f.index] = value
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
	for f := range (d.present & allowed &^ fType.bit()).all {
		if err := d.readField(e, s, f); err != nil {
			return inType(s.of, err)
		}
	}
	if err := checkTogether(e); err != nil {
		return inType(s.of, err)
	}
	if d.Strict && (d.present&^allowed != 0 || len(d.unknown) > 0) {
		return Errorf(ErrInvalidEvent, "%s has a field that this release does not know", s.of)
	}
	for f := range (d.present &^ allowed).all {
		d.ignore(s.of, f.name)
	}
	for _, name := range d.unknown {
		d.ignore(s.of, name)
	}
	return nil
}

// checkTogether holds the rules that concern more than one field.
func checkTogether(e *Event) *Error {
	switch {
	case e.Stop == StopToolUse && e.Calls == nil:
		return invalid(fCalls, "is missing; with stop tool_use it counts the response's tools and sends")
	case e.Part > e.Parts:
		return invalid(fParts, "must say how many parts there are, and be at least part")
	case e.Parts > 1 && e.Part == 0:
		return invalid(fPart, "is missing; it numbers this send from 1 among the parts")
	default:
		return nil
	}
}

func (d *Decoder) shape() (*shape, *Error) {
	if !d.present.has(fType) {
		return nil, invalid(fType, "is missing")
	}
	t, err := d.readListed(fType, fType.values)
	if err != nil {
		return nil, err
	}
	return shapeOf(Type(t)), nil
}

// readLogged reads a decision or a mark. The projector checks the rest of it
// against the turn.
func (d *Decoder) readLogged(object []byte, v interface{ unknownValue() string }, session, turn *string) (err *Error) {
	if err := json.Unmarshal(object, v, wire, json.RejectUnknownMembers(d.Strict)); err != nil {
		return Errorf(ErrInvalidEvent, "not a %s as Turnkeeper exports it: %v", unquote(d.raw[fType.index]), err)
	}
	if value := v.unknownValue(); value != "" {
		return Errorf(ErrInvalidEvent, "this release knows no %s with the value %q", unquote(d.raw[fType.index]), Clip(value, maxQuoted))
	}
	for f := range ((fSession.bit() | fTurn.bit()) &^ d.present).all {
		return invalid(f, "is missing")
	}
	if *session, err = d.readString(fSession); err != nil {
		return err
	}
	*turn, err = d.readString(fTurn)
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

func invalid(f *field, format string, args ...any) *Error {
	return &Error{Code: ErrInvalidEvent, Field: f.name, Message: fmt.Sprintf("field %q ", f.name) + fmt.Sprintf(format, args...)}
}

func inType(t Type, err *Error) *Error {
	err.Message = string(t) + ": " + err.Message
	return err
}
