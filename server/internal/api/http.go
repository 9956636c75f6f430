package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/query/params"
)

// The paths of the HTTP API.
const (
	pathEvents    = "/v1/events"
	pathImport    = "/v1/import"
	pathHeartbeat = "/v1/heartbeat"
	pathSession   = "/v1/sessions/{session}"
	pathTurn      = pathSession + "/turns/{turn}"
	pathLog       = pathTurn + "/log"
	pathTurns     = "/v1/turns"
	pathCounts    = "/v1/counts"
	pathDecisions = "/v1/decisions"
	pathFeed      = pathDecisions + "/feed"
	pathStream    = "/v1/stream"
	pathSchema    = "/v1/events.schema.json"
	pathOpenAPI   = "/openapi.json"
	pathMetrics   = "/metrics"
	pathHealth    = "/healthz"
	pathReady     = "/readyz"
)

// writeLimit is how long a caller has to read one page.
const writeLimit = 30 * time.Second

// Header values that every response shares, and none changes.
var (
	jsonType = []string{"application/json"}
	noSniff  = []string{"nosniff"}
)

// A handler returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request) error

type route struct {
	method string
	http.Handler
}

// Handler returns the HTTP API behind guard, with page on every path that is not
// the API's. The health checks say nothing private, so any prober may call them.
// Nor do the metrics, which any user of the machine may read unless there is a token.
func (a *API) Handler(guard netconf.Guard, metrics, page http.Handler) http.Handler {
	get := func(name string, bound *allowance, h handler) route {
		return route{http.MethodGet, a.metered(name, bounded(bound, h))}
	}
	routes := map[string]route{
		pathEvents:    {http.MethodPost, a.metered("submit", a.postEvents)},
		pathImport:    {http.MethodPost, a.metered("import", bounded(&a.queries, a.postImport))},
		pathHeartbeat: {http.MethodPost, a.metered("heartbeat", a.postHeartbeat)},
		pathSession:   {http.MethodDelete, netconf.OperatorsOnly(a.metered("forget", bounded(&a.queries, answering(queryOf(a.engine.Forget)))))},
		pathTurn:      get("turn", &a.queries, answering(queryOf(a.engine.Turn))),
		pathLog:       get("log", &a.queries, a.getLog),
		pathTurns:     get("turns", &a.queries, answering(queryOf(a.engine.Turns))),
		pathCounts:    get("counts", &a.queries, answering(queryOf(a.engine.Counts))),
		pathDecisions: get("pending", &a.pending, answering(queryOf(a.decisions))),
		pathFeed:      get("feed", &a.feeds, answering(queryOf(untilDrain(a, a.engine.Feed)))),
		pathStream:    get("stream", &a.followers, a.getStream),
		pathSchema:    {http.MethodGet, document(EventSchema)},
		pathOpenAPI:   {http.MethodGet, document(OpenAPI)},
		pathMetrics:   {http.MethodGet, metrics},
	}
	routed := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route, ok := routes[patternOf(r)]
		switch {
		case ok && (r.Method == route.method || r.Method == http.MethodHead && route.method == http.MethodGet):
			route.ServeHTTP(w, r)
		case ok:
			w.Header().Set("Allow", route.method)
			netconf.Refuse(w, events.Errorf(events.ErrNotFound, "this path takes only %s", route.method))
		case strings.HasPrefix(r.URL.Path, "/v1/"):
			netconf.Refuse(w, events.Errorf(events.ErrNotFound, "there is no such route; %s lists them, and ids in a path must be percent-encoded", pathOpenAPI))
		default:
			page.ServeHTTP(w, r)
		}
	})
	guarded, openToLocalUsers := guard.Wrap(routed), guard.WrapForAnyUser(routed)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case pathHealth:
			probe(w, nil)
		case pathReady:
			probe(w, a.ready())
		case pathMetrics:
			openToLocalUsers.ServeHTTP(w, r)
		default:
			guarded.ServeHTTP(w, r)
		}
	})
}

// patternOf returns the path that names a request's route, and sets the ids in
// it as path values. An id is any text, even "/" or "..", which http.ServeMux
// would read as structure.
func patternOf(r *http.Request) string {
	if !strings.HasPrefix(r.URL.Path, "/v1/sessions/") {
		return r.URL.Path
	}
	parts := strings.Split(cmp.Or(r.URL.RawPath, r.URL.EscapedPath()), "/")
	for i, name := range map[int]string{3: "session", 5: "turn"} {
		if i < len(parts) {
			id, _ := url.PathUnescape(parts[i]) // net/http has refused a bad escape.
			r.SetPathValue(name, id)
			parts[i] = "{" + name + "}"
		}
	}
	return strings.Join(parts, "/")
}

func (a *API) metered(name string, h handler) http.HandlerFunc {
	meter := a.metrics.meter("http", name)
	return func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		refusal := a.refusal(h(w, r))
		if refusal != nil {
			netconf.Refuse(w, refusal)
		}
		meter.observe(began, refusal)
	}
}

func bounded(bound *allowance, h handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if !bound.take(1) {
			return errOverloaded
		}
		defer bound.give(1)
		return h(w, r)
	}
}

func answering(run answerer) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		result, err := run(r.Context(), func(input any) error { return decodeURL(r, input) })
		if err != nil {
			return err
		}
		return writeResult(w, result)
	}
}

// decodeURL reads a query from a request's path values and query string.
func decodeURL(r *http.Request, input any) error {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return events.Errorf(events.ErrInvalidQuery, "the query string is not percent-encoded properly: %v", err)
	}
	for _, name := range []string{"session", "turn"} {
		if id := r.PathValue(name); id != "" {
			values.Add(name, id)
		}
	}
	return params.Decode(values, input)
}

// decisionsQuery is what GET /v1/decisions takes.
type decisionsQuery struct {
	Pending *bool `json:"pending"`
	events.PendingQuery
}

func (a *API) decisions(ctx context.Context, q decisionsQuery) (events.DecisionsPage, error) {
	if q.Pending == nil || !*q.Pending {
		return events.DecisionsPage{}, params.Invalid("pending", "must be true; for other decisions, read their turn or %s", pathStream)
	}
	return a.engine.Pending(ctx, q.PendingQuery)
}

func writeResult(w http.ResponseWriter, result any) error {
	body, err := events.Marshal(result)
	if err != nil {
		return err
	}
	startPrivate(w, "application/json")
	_ = writePage(w, append(body, '\n')) // The caller may have gone.
	return nil
}

// startPrivate sets the headers of a response that may hold users' text.
func startPrivate(w http.ResponseWriter, contentType string) {
	h := w.Header()
	h.Set("Content-Type", contentType)
	h.Set("Cache-Control", "no-store")
	h["X-Content-Type-Options"] = noSniff
}

// writePage gives up on a caller that has stopped reading, to free its place.
func writePage(w http.ResponseWriter, page []byte) error {
	control := http.NewResponseController(w)
	if err := control.SetWriteDeadline(time.Now().Add(writeLimit)); err != nil {
		return err
	}
	if _, err := w.Write(page); err != nil {
		return err
	}
	if err := control.Flush(); err != nil {
		return err
	}
	return control.SetWriteDeadline(time.Time{})
}

func probe(w http.ResponseWriter, err error) {
	if err != nil {
		netconf.Refuse(w, events.Errorf(events.ErrUnavailable, "%s", events.AsError(err).Message))
		return
	}
	w.Header()["Content-Type"] = jsonType
	_, _ = w.Write([]byte(`{"status":"ok"}` + "\n")) // The caller may have gone.
}

func document(generate func() ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		body, err := generate()
		if err != nil {
			netconf.Refuse(w, events.AsError(err))
			return
		}
		w.Header()["Content-Type"] = jsonType
		_, _ = w.Write(body) // The caller may have gone.
	}
}
