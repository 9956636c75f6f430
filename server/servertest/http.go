package servertest

import (
	"io"
	"net/http"
	"strconv"
	"strings"
)

// Get returns the status and body of a path.
func (a *addresses) Get(path string) (int, string) {
	a.t.Helper()
	return a.Do(http.MethodGet, path, "", nil)
}

// Post returns the status and body of the answer to a body.
func (a *addresses) Post(path, body string) (int, string) {
	a.t.Helper()
	return a.Do(http.MethodPost, path, body, nil)
}

// Do makes a request with the service's token, unless headers say otherwise.
func (a *addresses) Do(method, path, body string, headers map[string]string) (int, string) {
	a.t.Helper()
	req, err := http.NewRequest(method, a.httpURL+path, strings.NewReader(body))
	if err != nil {
		a.t.Fatal(err)
	}
	req.Close, req.Host = true, headers["Host"]
	req.Header.Set("Authorization", "Bearer "+a.token)
	for name, value := range headers {
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Timeout: Patience}).Do(req)
	if err != nil {
		a.t.Fatal(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		a.t.Fatal(err)
	}
	return resp.StatusCode, string(answer)
}

// Metric returns the value of a series, named with its labels as /metrics writes
// them. One that has not appeared yet is 0.
func (a *addresses) Metric(series string) float64 {
	a.t.Helper()
	_, page := a.Get("/metrics")
	for line := range strings.Lines(page) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			if err != nil {
				a.t.Fatal(err)
			}
			return value
		}
	}
	return 0
}
