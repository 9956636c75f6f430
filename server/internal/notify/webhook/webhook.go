// Package webhook posts the decisions that a person should hear of to a URL.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/version"
)

const (
	postLimit  = 10 * time.Second
	firstPause = 250 * time.Millisecond
	maxPause   = time.Minute
	// maxRejections is how often a receiver may reject one decision before it is
	// passed over, so that it does not hold up the alerts behind it.
	maxRejections = 5
	maxReplyBytes = 64 << 10
)

// rejections are the statuses that blame the decision itself. Any other failure
// would meet the next decision too, so it is retried for as long as it lasts.
var rejections = []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// Sender posts to one URL. The URL may hold a secret, so it is never logged.
type Sender struct {
	url, token string
	client     *http.Client
	log        *zap.Logger

	delivered, failed, dropped prometheus.Counter
}

// New returns a Sender. A token, if given, goes with each post as a bearer token.
func New(target, token string, registry prometheus.Registerer, log *zap.Logger) (*Sender, error) {
	u, err := url.Parse(target)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the webhook must be a URL such as https://alerts.example.com/turnkeeper")
	}
	posts := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "turnkeeper_webhook_posts_total", Help: "Webhook posts: delivered, failed and to be retried, or dropped.",
	}, []string{"result"})
	return &Sender{
		url: target, token: token, log: log.With(zap.String("webhook", u.Host)),
		client: &http.Client{
			Timeout: postLimit, Transport: http.DefaultTransport.(*http.Transport).Clone(),
			// A redirect would turn the post into a GET, which succeeds and tells no one.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		delivered: posts.WithLabelValues("delivered"), failed: posts.WithLabelValues("failed"), dropped: posts.WithLabelValues("dropped"),
	}, nil
}

// Handle posts a decision, without its texts, if it needs an operator. It fails
// only when ctx ends, which leaves the decision for the next start.
func (s *Sender) Handle(ctx context.Context, d events.Decision) error {
	if !d.NeedsOperator() {
		return nil
	}
	body, err := events.Marshal(d.Logged())
	if err != nil {
		return err
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstPause, maxPause
	for rejected := 0; ; {
		status, err := s.post(ctx, d.ID, body)
		if err == nil {
			s.delivered.Inc()
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if slices.Contains(rejections, status) {
			rejected++
		}
		if rejected == maxRejections {
			s.dropped.Inc()
			s.log.Error("the webhook keeps rejecting a decision; going on to the next",
				zap.String("session", d.Session), zap.String("turn", d.Turn), zap.String("decision", d.Code()), zap.Error(err))
			return nil
		}
		s.failed.Inc()
		s.log.Warn("the webhook failed; trying again", zap.String("id", d.ID), zap.Error(err))
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close drops the connections that are kept for the next post.
func (s *Sender) Close() { s.client.CloseIdleConnections() }

func (s *Sender) post(ctx context.Context, id string, body []byte) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return 0, errors.New("the URL is invalid")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", id)
	req.Header.Set("User-Agent", "turnkeeper/"+version.Number)
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return 0, errors.Unwrap(err) // The outer error quotes the URL.
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, maxReplyBytes) // Only so that the connection can be kept.
	if resp.StatusCode/100 != 2 {
		return resp.StatusCode, fmt.Errorf("status %d", resp.StatusCode)
	}
	return resp.StatusCode, nil
}
