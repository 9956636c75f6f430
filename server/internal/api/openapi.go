package api

import (
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/query/params"
	"github.com/turnkeeper/turnkeeper/internal/version"
)

// parameterHelp describes each query parameter, wherever it appears.
var parameterHelp = map[string]string{
	"session":  "The session's id.",
	"turn":     "The turn's id.",
	"runtime":  "The runtime that the turn named when it started.",
	"delivery": "Whether the reply has reached the user.",
	"outcome":  "How the turn closed.",
	"finding":  "Something that the runtime did wrong in the turn.",
	"label":    "key=value, or a bare key for any value. Repeat it to require several.",
	"open":     "true for open turns, false for closed ones.",
	"since":    "Turns that started at this time or later.",
	"until":    "Turns that started before this time.",
	"cursor":   "The next of the page before. On the stream: an event's id, or now.",
	"limit":    "The most that a page may hold.",
	"interval": "Also count over time, in buckets of this length, such as 1h.",
	"wait":     "How long to hold the request while there is nothing to give, such as 25s. At most 30s.",
	"pending":  "Must be true.",
}

// OpenAPI returns the description of the HTTP API, generated from the types
// that its routes take and return.
func OpenAPI() ([]byte, error) {
	s := newSchemas()
	spec := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Turnkeeper", Version: version.Number, Description: description},
		Components: &huma.Components{Schemas: s, SecuritySchemes: map[string]*huma.SecurityScheme{
			"token": {Type: "http", Scheme: "bearer", Description: "Needed if the service was started with a token."},
		}},
		Security: []map[string][]string{{}, {"token": {}}},
	}
	refusal := &huma.Response{Description: "A refusal.", Content: asJSON(schemaOf[events.ErrorBody](s))}
	add := func(op huma.Operation, result map[string]*huma.MediaType) {
		op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: result}, "default": refusal}
		spec.AddOperation(&op)
	}
	post := func(path, id, summary string, item, result *huma.Schema) {
		content := asJSON(&huma.Schema{OneOf: []*huma.Schema{item, {Type: huma.TypeArray, Items: item, MinItems: new(1)}}})
		content["application/x-ndjson"] = &huma.MediaType{Schema: item}
		add(huma.Operation{
			Method: "POST", Path: path, OperationID: id, Summary: summary,
			RequestBody: &huma.RequestBody{Required: true, Content: content, Description: "One object, an array or JSON Lines, all of one session."},
		}, asJSON(result))
	}
	get := func(path, id, summary string, query any, result map[string]*huma.MediaType) {
		add(huma.Operation{Method: "GET", Path: path, OperationID: id, Summary: summary, Parameters: parameters(s, path, query)}, result)
	}
	record, object, text := schemaOf[events.Record](s), asJSON(&huma.Schema{Type: huma.TypeObject}), &huma.Schema{Type: huma.TypeString}

	post(pathEvents, "submit", "Report events, and get what they caused once they are on disk", schemaOf[events.Event](s), schemaOf[events.Answer](s))
	post(pathImport, "import", "Store history as an export has it", record, schemaOf[events.ImportAnswer](s))
	add(huma.Operation{
		Method: "POST", Path: pathHeartbeat, OperationID: "heartbeat", Summary: "Say that a worker lives, or is leaving",
		RequestBody: &huma.RequestBody{Required: true, Content: asJSON(schemaOf[events.Heartbeat](s))},
	}, asJSON(schemaOf[events.HeartbeatAnswer](s)))
	add(huma.Operation{
		Method: "DELETE", Path: pathSession, OperationID: "forget", Summary: "Erase every turn of a session, for good",
		Parameters: parameters(s, pathSession, events.ForgetRequest{}),
	}, asJSON(schemaOf[events.ForgetAnswer](s)))
	get(pathTurn, "turn", "Read one turn", events.Key{}, asJSON(schemaOf[events.Turn](s)))
	get(pathLog, "log", "Read one turn's whole log, a record a line", events.Key{}, as("application/x-ndjson", record))
	get(pathTurns, "turns", "List turns, newest first", events.TurnsQuery{}, asJSON(schemaOf[events.TurnsPage](s)))
	get(pathCounts, "counts", "Count turns by outcome, finding, runtime and model", events.CountsQuery{}, asJSON(schemaOf[events.Counts](s)))
	get(pathDecisions, "pending", "List the decisions that runtimes have yet to act on", decisionsQuery{}, asJSON(schemaOf[events.DecisionsPage](s)))
	get(pathFeed, "feed", "Wait for a runtime's decisions: those pending, then each later one", events.FeedQuery{}, asJSON(schemaOf[events.DecisionsPage](s)))
	get(pathStream, "stream", "Follow the log, a record in each event's data; resume with Last-Event-ID", streamQuery{}, as("text/event-stream", text))
	get(pathSchema, "schema", "Get the JSON Schema of an event", struct{}{}, object)
	get(pathOpenAPI, "openapi", "Get this description", struct{}{}, object)
	get(pathMetrics, "metrics", "Get the metrics, for Prometheus", struct{}{}, as("text/plain", text))
	get(pathHealth, "health", "Check that the process runs", struct{}{}, object)
	get(pathReady, "ready", "Check that it can take events", struct{}{}, object)
	return indented(spec)
}

func parameters(s schemas, path string, query any) []*huma.Param {
	var list []*huma.Param
	for _, field := range params.Of(reflect.TypeOf(query)) {
		p := &huma.Param{
			Name: field.Name, In: "query", Description: parameterHelp[field.Name], Schema: s.inline(field.Type),
			Required: !strings.Contains(field.Tag.Get("json"), ",omit"),
		}
		if strings.Contains(path, "{"+field.Name+"}") {
			p.In = "path"
		}
		if field.Name == "limit" {
			p.Schema.Default, p.Schema.Maximum = events.DefaultPage, new(float64(events.MaxPage))
		}
		list = append(list, p)
	}
	return list
}

func as(contentType string, schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{contentType: {Schema: schema}}
}

func asJSON(schema *huma.Schema) map[string]*huma.MediaType { return as("application/json", schema) }
