package api

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
)

// A query takes its input from a decoder, which knows the transport.
type query func(ctx context.Context, decode func(input any) error) (any, error)

func queryOf[In, Out any](run func(context.Context, In) (Out, error)) query {
	return func(ctx context.Context, decode func(any) error) (any, error) {
		var input In
		if err := decode(&input); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, queryLimit)
		defer cancel()
		return run(ctx, input)
	}
}

// stream is the engine's, cut short by a drain.
func (a *API) stream(ctx context.Context, q events.StreamQuery) (events.StreamPage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.stopping, cancel)()
	page, err := a.engine.Stream(ctx, q)
	if err != nil && a.stopping.Err() != nil {
		return page, errStopping
	}
	return page, err
}

// decodeJSON reads a query that came as a JSON object, or as an empty body.
func decodeJSON(body []byte, input any) error {
	if body = bytes.TrimSpace(body); len(body) == 0 {
		return nil
	}
	var members map[string]jsontext.Value
	if err := events.Unmarshal(body, &members); err != nil {
		return events.Errorf(events.ErrInvalidJSON, `a query is one JSON object, such as {"session":"s1"}`)
	}
	params := make(map[string][]string, len(members))
	for name, member := range members {
		values := []jsontext.Value{member}
		if member.Kind() == '[' {
			_ = json.Unmarshal(member, &values) // It was read once already.
		}
		params[name] = []string{}
		for _, value := range values {
			if value.Kind() == '{' || value.Kind() == '[' {
				return badParam(name, `takes plain values, such as "team=support"`)
			}
			var text string
			if events.Unmarshal(value, &text) != nil {
				text = string(value)
			}
			if text != "" {
				params[name] = append(params[name], text)
			}
		}
	}
	return DecodeParams(params, input)
}

// DecodeParams sets the fields of the struct that input points to, by their JSON
// names. It refuses a name it does not know: a misspelt filter would widen a list.
func DecodeParams(params map[string][]string, input any) error {
	target := reflect.ValueOf(input).Elem()
	fields := paramsOf(target.Type())
	for name, values := range params {
		field, ok := fields.named(name)
		if !ok {
			return badParam(name, "is not a parameter here; there are %s", strings.Join(fields.names(), ", "))
		}
		if len(values) > 1 && field.Type.Kind() != reflect.Slice {
			return badParam(name, "takes one value")
		}
		for _, text := range values {
			if err := setParam(target.FieldByIndex(field.Index).Addr().Interface(), text); err != nil {
				return badParam(name, "is wrong: %v", err)
			}
		}
	}
	return nil
}

func badParam(name, format string, args ...any) *events.Error {
	name = events.Clip(name, events.MaxIDBytes)
	err := events.Errorf(events.ErrInvalidQuery, "%q "+format, append([]any{name}, args...)...)
	err.Field = name
	return err
}

// setParam reads an empty text as no value, since forms send their empty fields.
func setParam(field any, text string) (err error) {
	if text == "" {
		return nil
	}
	switch field := field.(type) {
	case *string:
		*field = text
	case *[]string:
		*field = append(*field, text)
	case *events.Delivery:
		*field, err = events.Parse(text, field.Values())
	case *events.Outcome:
		*field, err = events.Parse(text, field.Values())
	case *events.Finding:
		*field, err = events.Parse(text, field.Values())
	case *time.Time:
		*field, err = events.ParseTime(text)
	case **bool:
		text, err = events.Parse(text, []string{"true", "false"})
		*field = new(text == "true")
	case *int:
		if *field, err = strconv.Atoi(text); err != nil {
			err = errors.New("it must be a whole number")
		}
	case *events.Duration:
		if field.UnmarshalText([]byte(text)) != nil {
			err = errors.New("it must be a duration, such as 30s or 1h")
		}
	default:
		err = errors.ErrUnsupported
	}
	return err
}

// params are the fields of a query, each under its JSON name.
type params []reflect.StructField

func paramsOf(t reflect.Type) params {
	var fields params
	for _, field := range reflect.VisibleFields(t) {
		if !field.Anonymous {
			field.Name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
			fields = append(fields, field)
		}
	}
	return fields
}

func (p params) named(name string) (reflect.StructField, bool) {
	for _, field := range p {
		if field.Name == name {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func (p params) names() []string {
	names := make([]string, len(p))
	for i, field := range p {
		names[i] = field.Name
	}
	return names
}
