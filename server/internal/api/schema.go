package api

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/params"
)

// EventSchema returns the JSON Schema of one event. It describes the plain
// spelling: the service also reads listed values in any letter case, an integer
// as an id, and null for a field that is left out.
func EventSchema() ([]byte, error) {
	schema := eventSchema(newSchemas())
	schema.Title = "Turnkeeper event"
	schema.Extensions = map[string]any{"$schema": "https://json-schema.org/draft/2020-12/schema"}
	return indented(schema)
}

func indented(document any) ([]byte, error) {
	text, err := json.MarshalIndent(document, "", "  ")
	return append(text, '\n'), err
}

// eventSchema has one alternative for each type of event.
func eventSchema(s schemas) *huma.Schema {
	schema := &huma.Schema{Description: "One thing that happened in a turn. Limits on length count bytes of UTF-8."}
	fields := params.Of(reflect.TypeFor[events.Event]())
	for _, t := range events.Type("").Values() {
		shape := events.ShapeOf(t)
		one := &huma.Schema{Title: string(t), Type: huma.TypeObject, Required: shape.Required, Properties: map[string]*huma.Schema{}}
		for _, name := range slices.Concat(shape.Required, shape.Optional) {
			field, _ := fields.Named(name)
			one.Properties[name] = eventField(s, t, field)
		}
		switch t {
		case events.ResponseEnded:
			toolUse := &huma.Schema{Properties: map[string]*huma.Schema{"stop": {Const: events.StopToolUse}}}
			one.Extensions = map[string]any{"if": toolUse, "then": &huma.Schema{Required: []string{"calls"}}}
		case events.Tick, events.WorkerLost:
			one.Description = "Only the service writes this event. It appears in logs, and cannot be submitted."
		default:
		}
		schema.OneOf = append(schema.OneOf, one)
	}
	return schema
}

func eventField(s schemas, t events.Type, field reflect.StructField) *huma.Schema {
	schema, shape := s.inline(field.Type), events.ShapeOf(t)
	switch field.Name {
	case "type":
		schema.Enum, schema.Const = nil, t
	case "status":
		schema.Enum = enumOf(reflect.ValueOf(shape.Statuses))
	case "kind":
		schema.Enum = enumOf(reflect.ValueOf(shape.Kinds))
	case "calls", "retry_after":
		schema.Minimum = new(0.0)
	case "usage":
		schema.Required = nil
	case "position", "at", "refused":
		schema.ReadOnly = true
	}
	if bounds, ok := shape.Bounds[field.Name]; ok {
		bound(schema, bounds)
	}
	return schema
}

func bound(schema *huma.Schema, b events.Bounds) {
	var least, most *int
	if b.Least > 0 {
		least = &b.Least
	}
	if b.Most > 0 {
		most = &b.Most
	}
	switch schema.Type {
	case huma.TypeString:
		schema.MinLength, schema.MaxLength = least, most
	case huma.TypeObject:
		schema.MaxProperties = most
	default:
		schema.Minimum = new(float64(b.Least))
		if most != nil {
			schema.Maximum = new(float64(b.Most))
		}
	}
}

// schemas is huma's registry, taught the wire vocabulary: a type with a Values
// method is a list of values, objects may gain fields, and nothing is null
// unless it says so.
type schemas struct{ huma.Registry }

func newSchemas() schemas {
	return schemas{huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)}
}

// inline returns the schema of t itself, not a reference to it.
func (s schemas) inline(t reflect.Type) *huma.Schema {
	if t == reflect.TypeFor[jsontext.Value]() {
		return &huma.Schema{Type: huma.TypeObject}
	}
	schema := huma.SchemaFromType(s, t)
	schema.Nullable = false
	if _, closed := schema.AdditionalProperties.(bool); closed {
		schema.AdditionalProperties = nil
	}
	if values, ok := t.MethodByName("Values"); ok {
		schema.Enum = enumOf(values.Func.Call([]reflect.Value{reflect.Zero(t)})[0])
	}
	for _, property := range schema.Properties {
		if property.Nullable && property.Enum != nil {
			property.Enum = append(property.Enum, nil)
		}
	}
	return schema
}

// Schema implements [huma.Registry]. Each struct becomes a named component.
func (s schemas) Schema(t reflect.Type, _ bool, _ string) *huma.Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() == "time" {
		return s.inline(t)
	}
	if s.Map()[t.Name()] == nil {
		s.Map()[t.Name()] = s.component(t)
	}
	return &huma.Schema{Ref: "#/components/schemas/" + t.Name()}
}

func (s schemas) component(t reflect.Type) *huma.Schema {
	switch t {
	case reflect.TypeFor[events.Event]():
		return eventSchema(s)
	case reflect.TypeFor[events.Record]():
		return &huma.Schema{Description: "One line of a turn's log.", OneOf: []*huma.Schema{
			schemaOf[events.Event](s), typed("decision", schemaOf[events.Decision](s)), typed("mark", schemaOf[events.Mark](s)),
		}}
	default:
		return s.inline(t)
	}
}

// MarshalJSON writes the components.
func (s schemas) MarshalJSON() ([]byte, error) { return json.Marshal(s.Map()) }

func schemaOf[T any](s schemas) *huma.Schema { return s.Schema(reflect.TypeFor[T](), true, "") }

func typed(name string, schema *huma.Schema) *huma.Schema {
	return &huma.Schema{
		Title: name, Type: huma.TypeObject, AllOf: []*huma.Schema{schema},
		Required: []string{"type"}, Properties: map[string]*huma.Schema{"type": {Const: name}},
	}
}

func enumOf(values reflect.Value) []any {
	enum := make([]any, values.Len())
	for i := range enum {
		enum[i] = values.Index(i).String()
	}
	return enum
}
