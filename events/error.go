package events

import (
	"errors"
	"fmt"
)

// Code is a stable name for a kind of failure. A Code is itself an error, so
// that errors.Is(err, events.ErrOverloaded) works on either side of the wire.
type Code string

// The values of Code.
const (
	ErrInvalidJSON   Code = "invalid_json"
	ErrInvalidEvent  Code = "invalid_event"
	ErrInvalidQuery  Code = "invalid_query"
	ErrMixedSessions Code = "mixed_sessions"
	ErrUnknownTurn   Code = "unknown_turn"
	ErrUnknownPolicy Code = "unknown_policy"
	ErrTooLarge      Code = "too_large"
	ErrTurnFull      Code = "turn_full"
	ErrConflict      Code = "conflict" // an import disagrees with a stored turn
	ErrNotFound      Code = "not_found"
	ErrUnauthorized  Code = "unauthorized"
	ErrForbidden     Code = "forbidden"
	ErrOverloaded    Code = "overloaded"
	ErrUnavailable   Code = "unavailable"
	ErrDamaged       Code = "damaged" // part of the turn's log is gone
	ErrInternal      Code = "internal"
)

// Values lists every Code.
func (Code) Values() []Code {
	return []Code{
		ErrInvalidJSON, ErrInvalidEvent, ErrInvalidQuery, ErrMixedSessions, ErrUnknownTurn, ErrUnknownPolicy,
		ErrTooLarge, ErrTurnFull, ErrConflict, ErrNotFound, ErrUnauthorized, ErrForbidden,
		ErrOverloaded, ErrUnavailable, ErrDamaged, ErrInternal,
	}
}

func (c Code) Error() string { return string(c) }

// Retryable reports whether the same request may succeed later. Sending it
// again is always safe, since a repeat changes nothing.
func (c Code) Retryable() bool { return c == ErrOverloaded || c == ErrUnavailable }

// Status is the code's HTTP status, also sent as Nats-Service-Error-Code.
func (c Code) Status() int {
	switch c {
	case ErrUnauthorized:
		return 401
	case ErrForbidden:
		return 403
	case ErrNotFound:
		return 404
	case ErrUnknownTurn, ErrTurnFull, ErrConflict:
		return 409
	case ErrTooLarge:
		return 413
	case ErrOverloaded:
		return 429
	case ErrDamaged, ErrInternal:
		return 500
	case ErrUnavailable:
		return 503
	default:
		return 400
	}
}

// Error is a refusal, the same over every interface.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Event counts from 1 within the request, if one event is at fault.
	Event int    `json:"event,omitzero"`
	Field string `json:"field,omitzero"`
}

// ErrorBody is how an Error travels.
type ErrorBody struct {
	Error *Error `json:"error"`
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError returns the Error in err's chain, or wraps err as an internal one.
func AsError(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	return &Error{Code: ErrInternal, Message: err.Error()}
}

// InEvent returns a copy that blames a request's nth event.
func (e *Error) InEvent(n int) *Error {
	return &Error{Code: e.Code, Message: fmt.Sprintf("event %d: %s", n, e.Message), Event: n, Field: e.Field}
}

func (e *Error) Error() string { return e.Message + " (" + string(e.Code) + ")" }

// Unwrap returns the error's Code.
func (e *Error) Unwrap() error { return e.Code }
