// Package webhook tells an operator of the decisions that a person should hear
// of: as JSON to a program, or in words to a Slack or Discord channel. Neither
// holds the text of any message.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
)

// Config sets up a [Sender].
type Config struct {
	// URL is where to post. Token, if set, goes with each post as a bearer token.
	URL, Token string
	// Format is told from the URL if it is empty.
	Format Format
	// Page returns the address of the web page, or "" if there is none to link to.
	Page func() string
	// Turns lists turns, to find a chat that gets only apologies.
	Turns func(context.Context, events.TurnsQuery) (events.TurnsPage, error)
}

// Sender posts to one URL.
type Sender struct {
	poster *poster
	turns  func(context.Context, events.TurnsQuery) (events.TurnsPage, error)
	// channel is nil unless people read the posts.
	channel *channel
}

// New returns a Sender, which must be closed.
func New(c Config, registry prometheus.Registerer, log *zap.Logger) (*Sender, error) {
	u, err := url.Parse(strings.TrimSpace(c.URL))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the webhook must be a URL such as https://alerts.example.com/turnkeeper")
	}
	format := formatOf(u)
	if c.Format != "" {
		format, err = events.Parse(string(c.Format), c.Format.Values())
	}
	if err != nil {
		return nil, fmt.Errorf("the webhook's format: %w", err)
	}
	if format == Discord {
		// This ending makes Discord take Slack's body, which cannot forbid mentions.
		u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/slack")
	}
	s := &Sender{poster: newPoster(u, c.Token, registry, log), turns: c.Turns}
	if dialect, ok := dialects[format]; ok {
		s.channel = openChannel(s.poster, dialect, c.Page)
	}
	return s, nil
}

// Handle passes a decision on if it needs an operator. After an error it is to
// be called again with the same decision.
func (s *Sender) Handle(ctx context.Context, d events.Decision) error {
	if d.Outcome == events.OutcomeNotified && d.Kind == events.Close {
		run, err := s.apologies(ctx, &d)
		if err != nil {
			return err
		}
		if run == apologyLimit {
			d = apologyAlert(d)
		}
	}
	switch {
	case !d.NeedsOperator():
		return nil
	case s.channel != nil:
		return s.channel.tell(ctx, &d)
	default:
		return s.postDecision(ctx, &d)
	}
}

func (s *Sender) postDecision(ctx context.Context, d *events.Decision) error {
	body, err := events.Marshal(d.Logged())
	if err != nil {
		return err
	}
	err = s.poster.post(ctx, d.ID, body)
	if !errors.Is(err, errRejected) {
		return err
	}
	s.poster.dropped.Inc()
	s.poster.log.Error("the webhook keeps rejecting a decision; going on to the next. For a chat service, set --webhook-format",
		zap.String("session", d.Session), zap.String("turn", d.Turn), zap.String("decision", d.Code()), zap.Error(err))
	return nil
}

// Close posts the alerts that wait to be summed up, until ctx ends. Handle may no
// longer be running.
func (s *Sender) Close(ctx context.Context) {
	if s.channel != nil {
		s.channel.close(ctx)
	}
	s.poster.client.CloseIdleConnections()
}
