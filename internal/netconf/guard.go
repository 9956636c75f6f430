package netconf

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// Guard says who may make requests. The zero value admits the programs of this
// process's user, and the listener's own pages.
type Guard struct {
	// Token, if set, must come with each request: as a bearer token, or as the
	// password of Basic authentication, which a browser can ask for.
	Token string
	// GuestToken, if set in its place, is asked only of the machine's other users.
	GuestToken string
	// Hosts are names besides loopback that the listener goes by, as behind a proxy.
	Hosts []string
}

var (
	errNoToken   = events.Errorf(events.ErrUnauthorized, "send the service's token in the header Authorization: Bearer TOKEN")
	errOtherUser = events.Errorf(events.ErrForbidden, "with no token, only the user who runs Turnkeeper may call it; "+
		"start it with a token in TURNKEEPER_TOKEN, and send that in the header Authorization: Bearer TOKEN")
)

// Wrap returns next behind the guard.
func (g Guard) Wrap(next http.Handler) http.Handler {
	return g.WrapForAnyUser(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.Token != "" || requestFromOwner(r):
			next.ServeHTTP(w, r)
		case g.GuestToken == "":
			refuseEntry(w, r, errOtherUser)
		case !hasToken(r, g.GuestToken):
			refuseEntry(w, r, errNoToken)
		default:
			next.ServeHTTP(w, r)
		}
	}))
}

// WrapForAnyUser is [Guard.Wrap] for what every user of the machine may see.
func (g Guard) WrapForAnyUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.check(r); err != nil {
			refuseEntry(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// OperatorsOnly keeps a route from callers that merely hold the token, as every
// runtime does. A proxy on this machine does not make its callers operators.
func OperatorsOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !requestFromOwner(r) || r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "" {
			Refuse(w, events.Errorf(events.ErrForbidden, "only an operator may do this; call it on the service's machine, as the service's user or as root"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g Guard) check(r *http.Request) *events.Error {
	// A page can point its own name at loopback, and is then same-origin with us.
	// With a token that gains it nothing: a browser keeps credentials by name.
	if g.Token == "" {
		if host := (&url.URL{Host: r.Host}).Hostname(); !IsLoopback(host) && !g.goesBy(host) {
			return events.Errorf(events.ErrForbidden,
				"this listener does not go by the name %q; use localhost, or serve with --http-host", events.Clip(host, events.MaxIDBytes))
		}
	}
	if origin := r.Header["Origin"]; len(origin) > 0 {
		if u, err := url.Parse(origin[0]); err != nil || !strings.EqualFold(u.Host, r.Host) && !g.goesBy(u.Hostname()) {
			return events.Errorf(events.ErrForbidden, "pages of another origin may not call this service")
		}
	}
	if g.Token != "" && !hasToken(r, g.Token) {
		return errNoToken
	}
	return nil
}

func (g Guard) goesBy(host string) bool {
	return slices.ContainsFunc(g.Hosts, func(name string) bool {
		return strings.EqualFold((&url.URL{Host: name}).Hostname(), host)
	})
}

func hasToken(r *http.Request, token string) bool {
	return subtle.ConstantTimeCompare([]byte(tokenOf(r)), []byte(token)) == 1
}

func tokenOf(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := r.BasicAuth()
	return password
}

// Refuse answers a request with an error's status and body.
func Refuse(w http.ResponseWriter, err *events.Error) {
	body, _ := events.Marshal(events.ErrorBody{Error: err}) // Strings and a number always encode.
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(body)+1))
	h.Set("X-Content-Type-Options", "nosniff")
	if err.Code.Retryable() {
		h.Set("Retry-After", "1")
	}
	w.WriteHeader(err.Code.Status())
	_, _ = w.Write(append(body, '\n')) // The caller may have gone.
}
