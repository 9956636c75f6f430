package netconf

import (
	"html/template"
	"net/http"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// refusalPage needs nothing else from the listener, which would refuse that too.
var refusalPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Turnkeeper</title>
<body style="max-width: 34rem; margin: 15vh auto; padding: 1rem; font: 1rem/1.5 system-ui, sans-serif">
{{if .SignIn}}<h1>Sign in to Turnkeeper</h1>
<p>This service needs its token. When your browser asks, give any user name, and the token as the password.</p>
<p>The token is the value of <code>TURNKEEPER_TOKEN</code> or <code>--auth-token</code> where the service runs.</p>
<p><a href="">Try again</a></p>
{{else}}<h1>Turnkeeper refuses this request</h1>
<p>{{.Message}}</p>
{{end}}`))

// refuseEntry answers a request that the guard turns away: with a page if a
// person made it, and otherwise as the API does.
func refuseEntry(w http.ResponseWriter, r *http.Request, err *events.Error) {
	h, signIn := w.Header(), err.Code == events.ErrUnauthorized
	// A challenge makes a browser prompt, which it would do each time that a page polls.
	if signIn && r.Header.Get("X-Requested-With") == "" {
		h.Set("WWW-Authenticate", `Basic realm="Turnkeeper: any user name, and the token as the password", charset="UTF-8"`)
	}
	if !strings.HasPrefix(r.Header.Get("Accept"), "text/html") || strings.HasPrefix(r.URL.Path, "/v1/") {
		Refuse(w, err)
		return
	}
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(err.Code.Status())
	_ = refusalPage.Execute(w, map[string]any{"SignIn": signIn, "Message": err.Message}) // The browser may have gone.
}
