package events

import "bytes"

// Request is a validated body of a submit: events of one session, in order.
type Request struct {
	Session string
	Events  []Event
	// Warnings name the fields that were ignored.
	Warnings []string
}

// ParseRequest reads one event, an array of events or JSON Lines. One fault
// refuses the whole body, with an [*Error] that names the event and the field.
func ParseRequest(body []byte) (Request, error) {
	d := borrowDecoder()
	defer d.giveBack()
	var req Request
	session, err := d.each(body, MaxRequestBytes, func() (string, *Error) {
		if _, err := d.gather(); err != nil {
			return "", err
		}
		req.Events = append(req.Events, Event{})
		e := &req.Events[len(req.Events)-1]
		if err := d.readEvent(e); err != nil {
			return "", err
		}
		if e.Type.ByService() {
			return "", invalid(fType, "cannot be %s: only the service writes those", e.Type)
		}
		return e.Session, nil
	})
	if err != nil {
		return Request{}, err
	}
	req.Session, req.Warnings = session, d.Warnings()
	return req, nil
}

// each calls read for every object of a body, and returns their one session.
func (d *Decoder) each(body []byte, limit int, read func() (session string, err *Error)) (string, *Error) {
	if len(body) > limit {
		return "", Errorf(ErrTooLarge, "the request has %d bytes; the limit is %d, so send it in parts", len(body), limit)
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if err := d.begin(body); err != nil {
		return "", err
	}
	var first string
	for n := 1; int(d.tokens.InputOffset()) < len(body); {
		if kind := d.tokens.PeekKind(); kind == ']' || kind == '[' && d.tokens.StackDepth() == 0 {
			if _, err := d.tokens.ReadToken(); err != nil {
				return "", syntaxError(err)
			}
			continue
		}
		session, err := read()
		if err != nil {
			return "", err.InEvent(n)
		}
		if n == 1 {
			first = session
		} else if session != first {
			mixed := Errorf(ErrMixedSessions, "session %q follows %q; send one request for each session", session, first)
			mixed.Field = fSession.name
			return "", mixed.InEvent(n)
		}
		n++
	}
	switch {
	case d.tokens.StackDepth() > 0:
		return "", Errorf(ErrInvalidJSON, "the array has no closing ]")
	case first == "":
		return "", Errorf(ErrInvalidEvent, "the request has no events")
	}
	return first, nil
}
