package webhook

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/turnkeeper/turnkeeper/events"
)

// script answers posts with its statuses, and with the last one from then on.
// Status 0 is a failed connection.
type script struct {
	statuses []int
	posts    []*http.Request
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	status := s.statuses[min(len(s.posts), len(s.statuses)-1)]
	s.posts = append(s.posts, r)
	if status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	w := httptest.NewRecorder()
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(status)
	return w.Result(), nil
}

func TestRetries(t *testing.T) {
	alert := events.Decision{ID: "id-1", Kind: events.Alert}
	for name, c := range map[string]struct {
		decision events.Decision
		statuses []int
		posts    int // or -1 for no end
	}{
		"a good close is not posted":     {events.Decision{Kind: events.Close, Outcome: events.OutcomeDelivered}, []int{200}, 0},
		"a bad close is":                 {events.Decision{Kind: events.Close, Outcome: events.OutcomeUnknown}, []int{204}, 1},
		"failures are retried":           {alert, []int{0, 503, 429, 302, 200}, 5},
		"a rejected decision is dropped": {alert, []int{422}, maxRejections},
		"a wrong token drops nothing":    {alert, []int{401}, -1},
	} {
		synctest.Test(t, func(t *testing.T) {
			core, logs := observer.New(zap.DebugLevel)
			sender, err := New(Config{URL: "https://receiver.invalid/s3cret", Token: "token"}, prometheus.NewRegistry(), zap.New(core))
			if err != nil {
				t.Fatal(err)
			}
			receiver := &script{statuses: c.statuses}
			sender.poster.client.Transport = receiver
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			err = sender.Handle(ctx, c.decision)
			if c.posts < 0 && !errors.Is(err, context.DeadlineExceeded) || c.posts >= 0 && (err != nil || len(receiver.posts) != c.posts) {
				t.Errorf("%s: %d posts, then %v", name, len(receiver.posts), err)
			}
			for _, r := range receiver.posts {
				if r.Method != http.MethodPost || r.Header.Get("Idempotency-Key") != c.decision.ID || r.Header.Get("Authorization") != "Bearer token" {
					t.Errorf("%s: sent %s with %v", name, r.Method, r.Header)
				}
			}
			for _, entry := range logs.All() {
				if fields, _ := events.Marshal(entry.ContextMap()); strings.Contains(string(fields), "s3cret") {
					t.Errorf("%s: logged the URL: %s", name, fields)
				}
			}
		})
	}
}
