// Package params reads the parameters of a query, from a URL or from JSON.
package params

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
)

// DecodeJSON reads a query that came as a JSON object, or as an empty body.
func DecodeJSON(body []byte, input any) error {
	body = bytes.TrimSpace(body)
	if len(body) == 0 {
		return nil
	}
	var members map[string]jsontext.Value
	if err := events.Unmarshal(body, &members); err != nil {
		return events.Errorf(events.ErrInvalidJSON, `a query is one JSON object, such as {"session":"s1"}`)
	}
	given := make(map[string][]string, len(members))
	for name, member := range members {
		values := []jsontext.Value{member}
		if member.Kind() == '[' {
			_ = json.Unmarshal(member, &values) // It was read once already.
		}
		given[name] = []string{}
		for _, value := range values {
			if value.Kind() == '{' || value.Kind() == '[' {
				return Invalid(name, `takes plain values, such as "team=support"`)
			}
			var text string
			if events.Unmarshal(value, &text) != nil {
				text = string(value)
			}
			if text != "" {
				given[name] = append(given[name], text)
			}
		}
	}
	return Decode(given, input)
}

// Decode sets the fields of the struct that input points to, by their JSON
// names. It refuses a name it does not know: a misspelt filter would widen a list.
func Decode(given map[string][]string, input any) error {
	target := reflect.ValueOf(input).Elem()
	fields := Of(target.Type())
	for name, values := range given {
		field, ok := fields.Named(name)
		if !ok {
			return Invalid(name, "is not a parameter here; there are %s", strings.Join(fields.names(), ", "))
		}
		if len(values) > 1 && field.Type.Kind() != reflect.Slice {
			return Invalid(name, "takes one value")
		}
		for _, text := range values {
			if err := setParam(target.FieldByIndex(field.Index).Addr().Interface(), text); err != nil {
				return Invalid(name, "is wrong: %v", err)
			}
		}
	}
	return nil
}

// Invalid is the refusal of a query for one of its parameters.
func Invalid(name, format string, args ...any) *events.Error {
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
	case *events.Fault:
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

// List holds the fields of a query, each under its JSON name.
type List []reflect.StructField

// Of returns the parameters of a type of query.
func Of(t reflect.Type) List {
	var fields List
	for _, field := range reflect.VisibleFields(t) {
		if !field.Anonymous {
			field.Name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
			fields = append(fields, field)
		}
	}
	return fields
}

// Named returns the parameter of that name.
func (p List) Named(name string) (reflect.StructField, bool) {
	for _, field := range p {
		if field.Name == name {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func (p List) names() []string {
	names := make([]string, len(p))
	for i, field := range p {
		names[i] = field.Name
	}
	return names
}
