package proctest

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// AnyPort is the address of a free port on loopback.
const AnyPort = "127.0.0.1:0"

// Endpoint is a test's way to a running service.
type Endpoint struct {
	t                       testing.TB
	natsURL, httpURL, token string
}

// At returns the endpoint of a service.
func At(t testing.TB, natsURL, httpURL, token string) Endpoint {
	return Endpoint{t, natsURL, httpURL, token}
}

// Host returns a URL's host and port.
func Host(address string) string {
	_, host, _ := strings.Cut(address, "://")
	return host
}

// NATSURL is where clients connect.
func (e Endpoint) NATSURL() string { return e.natsURL }

// HTTPURL is the base of the HTTP API.
func (e Endpoint) HTTPURL() string { return e.httpURL }

// Connect returns a client's connection, which reconnects quickly and is closed
// when the test ends.
func (e Endpoint) Connect(options ...nats.Option) *nats.Conn {
	e.t.Helper()
	conn, err := nats.Connect(e.natsURL, append([]nats.Option{
		nats.Token(e.token), nats.Timeout(Patience), nats.MaxReconnects(-1),
		nats.ReconnectWait(20 * time.Millisecond), nats.ReconnectJitter(0, 0),
	}, options...)...)
	if err != nil {
		e.t.Fatalf("connect to the service: %v", err)
	}
	e.t.Cleanup(conn.Close)
	return conn
}

// Get returns the status and body of a path.
func (e Endpoint) Get(path string) (int, string) {
	e.t.Helper()
	return e.Do(http.MethodGet, path, "", nil)
}

// Post returns the status and body of the answer to a body.
func (e Endpoint) Post(path, body string) (int, string) {
	e.t.Helper()
	return e.Do(http.MethodPost, path, body, nil)
}

// Do makes a request with the service's token, unless headers say otherwise.
func (e Endpoint) Do(method, path, body string, headers map[string]string) (int, string) {
	e.t.Helper()
	req, err := http.NewRequest(method, e.httpURL+path, strings.NewReader(body))
	if err != nil {
		e.t.Fatal(err)
	}
	req.Close, req.Host = true, headers["Host"]
	req.Header.Set("Authorization", "Bearer "+e.token)
	for name, value := range headers {
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Timeout: Patience}).Do(req)
	if err != nil {
		e.t.Fatal(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		e.t.Fatal(err)
	}
	return resp.StatusCode, string(answer)
}

// Metric returns the value of a series, named with its labels as /metrics writes
// them. One that has not appeared yet is 0.
func (e Endpoint) Metric(series string) float64 {
	e.t.Helper()
	_, page := e.Get("/metrics")
	for line := range strings.Lines(page) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			if err != nil {
				e.t.Fatal(err)
			}
			return value
		}
	}
	return 0
}
