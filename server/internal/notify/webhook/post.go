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
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/internal/version"
)

const (
	postLimit  = 10 * time.Second
	firstPause = 250 * time.Millisecond
	maxPause   = time.Minute
	// maxRetryAfter bounds the pause that a receiver may ask for.
	maxRetryAfter = time.Hour
	// maxRejections is how often a receiver may reject one body before it is given
	// up, so that it does not hold up the alerts behind it.
	maxRejections = 5
	maxReplyBytes = 64 << 10
)

// rejections are the statuses that blame the body. Any other failure would meet
// the next body too, so it is retried for as long as it lasts.
var rejections = []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

var errRejected = errors.New("the webhook rejects the post")

// poster posts to one URL. The URL may hold a secret, so it is never logged.
type poster struct {
	url, token string
	client     *http.Client
	log        *zap.Logger

	delivered, failed, dropped prometheus.Counter
}

func newPoster(u *url.URL, token string, registry prometheus.Registerer, log *zap.Logger) *poster {
	posts := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "turnkeeper_webhook_posts_total", Help: "Webhook posts: delivered, failed and to be retried, or dropped.",
	}, []string{"result"})
	return &poster{
		url: u.String(), token: token, log: log.With(zap.String("webhook", u.Host)),
		client: &http.Client{
			Timeout: postLimit, Transport: http.DefaultTransport.(*http.Transport).Clone(),
			// A redirect would turn the post into a GET, which succeeds and tells no one.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		delivered: posts.WithLabelValues("delivered"), failed: posts.WithLabelValues("failed"), dropped: posts.WithLabelValues("dropped"),
	}
}

// post tries until the receiver takes the body or ctx ends. It returns
// errRejected if the receiver keeps blaming the body.
func (p *poster) post(ctx context.Context, id string, body []byte) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstPause, maxPause
	rejected := 0
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := p.try(ctx, id, body)
		if errors.Is(err, errRejected) {
			rejected++
		}
		if rejected == maxRejections {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		p.failed.Inc()
		p.log.Warn("the webhook failed; trying again", zap.String("id", id), zap.Error(err))
	}))
	switch {
	case err == nil:
		p.delivered.Inc()
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return err
	}
}

func (p *poster) try(ctx context.Context, id string, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is invalid")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", id)
	req.Header.Set("User-Agent", "turnkeeper/"+version.Number)
	if p.token != "" {
		req.Header.Set("Authorization", "Bearer "+p.token)
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // The outer error quotes the URL.
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, maxReplyBytes) // Only so that the connection can be kept.

	failure := fmt.Errorf("status %d", resp.StatusCode)
	seconds, _ := strconv.ParseFloat(resp.Header.Get("Retry-After"), 64)
	switch {
	case resp.StatusCode/100 == 2:
		return nil
	case slices.Contains(rejections, resp.StatusCode):
		return fmt.Errorf("%w: %w", errRejected, failure)
	case seconds > 0:
		return backoff.RetryAfter(max(firstPause, time.Duration(min(seconds, maxRetryAfter.Seconds())*float64(time.Second))), failure)
	default:
		return failure
	}
}
