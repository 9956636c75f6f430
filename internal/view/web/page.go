package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"

	"github.com/turnkeeper/turnkeeper/events"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(formats).ParseFS(templateFiles, "templates/*.html"))

// A page is the answer to one request.
type page struct {
	Title string
	// Version names the state that the page shows. The script sends it back in
	// If-None-Match, so that asking about a page that has not changed is cheap.
	// A page without one is not live.
	Version string
	Body    any

	template string
	// A page with a filename is a download, and has file for its body.
	filename string
	file     []byte
	// status is 200 if unset.
	status   int
	location string
}

var unchanged = page{status: http.StatusNotModified}

// serve answers with the page that build returns, or else one that explains its error.
func (s site) serve(build func(*http.Request) (page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p, err := build(r)
		if err != nil {
			p = errorPage(events.AsError(err))
		}
		if s.recorded {
			p.Version = ""
		}
		p.write(w)
	}
}

func (p page) write(w http.ResponseWriter) {
	body := bytes.NewBuffer(p.file)
	if p.filename != "" {
		w.Header().Set("Content-Type", "application/jsonl")
		w.Header().Set("Content-Disposition", `attachment; filename="`+p.filename+`"`)
	}
	if p.template != "" {
		if err := templates.ExecuteTemplate(body, p.template, p); err != nil {
			http.Error(w, "draw the page: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
	}
	if p.location != "" {
		w.Header().Set("Location", p.location)
	}
	if p.status != 0 {
		w.WriteHeader(p.status)
	}
	_, _ = body.WriteTo(w) // It fails only if the browser has left.
}

// shown returns the Version of the page that the browser already has.
func shown(r *http.Request) string { return r.Header.Get("If-None-Match") }

func errorPage(e *events.Error) page {
	title := "This page cannot be shown"
	switch {
	case e.Code == events.ErrNotFound:
		title = "Not found"
	case e.Code == events.ErrInvalidQuery:
		title = "That is not a valid query"
	case e.Code.Retryable():
		title = "The service cannot answer just now"
	}
	return page{Title: title, Body: e, template: "error.html", status: e.Code.Status()}
}

func notFound(r *http.Request) (page, error) {
	return page{}, events.Errorf(events.ErrNotFound, "there is no page at %s", r.URL.Path)
}
