package netconf

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestGuard(t *testing.T) {
	open, proxied, locked := Guard{}, Guard{Hosts: []string{"Turns.example:443"}}, Guard{Token: "secret"}
	for name, c := range map[string]struct {
		guard                       Guard
		host, origin, authorization string
		want                        int
	}{
		"loopback":                   {open, "127.0.0.1:7470", "", "", 200},
		"loopback by name":           {open, "LocalHost", "", "", 200},
		"loopback by IPv6":           {open, "[::1]:7470", "", "", 200},
		"foreign host":               {open, "site.example:7470", "", "", 403},
		"host that starts as ours":   {open, "127.0.0.1.site.example", "", "", 403},
		"own page":                   {open, "localhost:7470", "http://localhost:7470", "", 200},
		"foreign page":               {open, "localhost:7470", "https://site.example", "", 403},
		"page on another local port": {open, "localhost:7470", "http://localhost:3000", "", 403},
		"page from a file":           {open, "localhost:7470", "null", "", 403},
		"named host":                 {proxied, "turns.example", "https://turns.example", "", 200},
		"no token":                   {locked, "localhost", "", "", 401},
		"wrong token":                {locked, "localhost", "", "Bearer secre", 401},
		"token by any name":          {locked, "box.example", "", "bearer secret", 200},
		"token from a browser":       {locked, "box.example", "", "Basic bWU6c2VjcmV0", 200},
		"token from a foreign page":  {locked, "box.example", "https://site.example", "Basic bWU6c2VjcmV0", 403},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Host = c.host
		r.Header.Set("Authorization", c.authorization)
		if c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		w, reached := httptest.NewRecorder(), false
		c.guard.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true })).ServeHTTP(w, r)
		if asks := w.Header().Get("WWW-Authenticate") != ""; w.Code != c.want || reached != (c.want == 200) || asks != (c.want == 401) {
			t.Errorf("%s: got %d %v %s, want %d", name, w.Code, w.Header(), w.Body, c.want)
		}
	}
}
