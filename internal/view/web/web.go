// Package web serves the pages that show turns to an operator: a live list, each
// conversation, and each turn's timeline.
// They are drawn on the server from what the core has
// decided, and hold no rules of their own.
package web

import (
	"context"
	"embed"
	"net/http"

	"github.com/turnkeeper/turnkeeper/events"
)

// Source answers the queries that the pages are drawn from. Turns and Counts
// may lag behind the others by under a second.
type Source interface {
	Turn(context.Context, events.Key) (events.Turn, error)
	Log(context.Context, events.LogQuery) (events.LogPage, error)
	Turns(context.Context, events.TurnsQuery) (events.TurnsPage, error)
	Counts(context.Context, events.CountsQuery) (events.Counts, error)
	Stream(context.Context, events.StreamQuery) (events.StreamPage, error)
}

//go:embed assets
var assets embed.FS

// contentPolicy allows no inline script or style, so that a text which escaped
// its quoting could still do nothing.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type site struct {
	source Source
	// recorded is true of files, to which nothing more will come.
	recorded bool
}

// New returns the handler to mount at "/". It only reads, and checks nobody's
// right to: the caller puts its guard in front.
func New(source Source) http.Handler {
	_, recorded := source.(*Files)
	s := site{source, recorded}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.serve(s.list))
	mux.Handle("GET /turn", s.serve(s.turn))
	mux.Handle("GET /conversation", s.serve(s.conversation))
	mux.Handle("GET /log", s.serve(s.plainLog))
	mux.Handle("GET /redacted-log", s.serve(s.redactedLog))
	mux.Handle("GET /", s.serve(notFound))
	mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store") // The pages hold private chats.
		mux.ServeHTTP(w, r)
	})
}
