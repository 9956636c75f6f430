package api_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/api"
)

var update = flag.Bool("update", false, "write the generated documents to docs/")

func TestCheckedInDocumentsMatchTheSource(t *testing.T) {
	for name, generate := range map[string]func() ([]byte, error){"openapi.json": api.OpenAPI, "events.schema.json": api.EventSchema} {
		want, err := generate()
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join("..", "..", "..", "docs", name)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("docs/%s is out of date; run: go test ./server/internal/api -run Documents -update", name)
		}
	}
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	conforms := validator(t, api.EventSchema, "")
	for fields, valid := range map[string]bool{
		`"type":"turn.started","mode":"tool_only","labels":{"team":"a"},"meta":{"n":[1]}`: true,
		`"type":"turn.started","unheard_of":1`:                                            true,
		`"type":"turn.started","mode":"loud"`:                                             false,
		`"type":"turn.started","meta":"text"`:                                             false,
		`"type":"turn.begun"`:                                                             false,
		`"type":"input.added","input":""`:                                                 false,
		`"type":"attempt.ended","attempt":"a","status":"yielded"`:                         true,
		`"type":"attempt.ended","attempt":"a","status":"delivered"`:                       false,
		`"type":"attempt.ended","status":"ok"`:                                            false,
		`"type":"attempt.started","attempt":"a","decision":0`:                             false,
		`"type":"send.started","send":"s","kind":"notice","final":false`:                  true,
		`"type":"send.started","send":"s","kind":"approval"`:                              false,

		`"type":"response.ended","attempt":"a","response":"r","stop":"stop","usage":{"input_tokens":1}`: true,
		`"type":"response.ended","attempt":"a","response":"r","stop":"tool_use","calls":1`:              true,
		`"type":"response.ended","attempt":"a","response":"r","stop":"tool_use"`:                        false,
	} {
		event := `{"session":"s","turn":"t",` + fields + `}`
		_, parseErr := events.ParseRequest([]byte(event))
		if schemaErr := conforms(event); (schemaErr == nil) != valid || (parseErr == nil) != valid {
			t.Errorf("%s: want valid=%v; the parser says %v, and the schema %v", event, valid, parseErr, schemaErr)
		}
	}
}

// validator checks JSON against a part of a generated document.
func validator(t *testing.T, generate func() ([]byte, error), pointer string) func(string) error {
	t.Helper()
	text, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:document", document); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("urn:document#" + pointer)
	if err != nil {
		t.Fatal(err)
	}
	return func(instance string) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader([]byte(instance)))
		if err != nil {
			return err
		}
		return schema.Validate(value)
	}
}
