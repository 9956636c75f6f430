package server

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/notify/otlp"
	"github.com/turnkeeper/turnkeeper/server/internal/notify/webhook"
)

// consumers pass committed decisions on. A consumer's place in the log is stored
// under its name, so a name must never change.
type consumers map[string]func(context.Context, events.Decision) error

func (s *Server) newConsumers() (consumers, error) {
	all := consumers{}
	if s.config.Webhook != "" {
		sender, err := webhook.New(webhook.Config{
			URL: s.config.Webhook, Token: s.config.WebhookToken, Format: webhook.Format(s.config.WebhookFormat),
			Page: func() string { return cmp.Or(s.config.PageURL, s.httpURL) },
			Turns: func(ctx context.Context, q events.TurnsQuery) (events.TurnsPage, error) {
				return s.engine.Turns(ctx, q)
			},
		}, s.registry, s.log)
		if err != nil {
			return nil, err
		}
		s.onClose(func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, flushLimit)
			defer cancel()
			sender.Close(ctx)
			return nil
		})
		all["webhook"] = sender.Handle
	}
	if s.config.OTLP != "" {
		read := func(ctx context.Context, q events.LogQuery) (events.LogPage, error) { return s.engine.Log(ctx, q) }
		exporter, err := otlp.New(s.config.OTLP, read, s.registry, s.log)
		if err != nil {
			return nil, err
		}
		s.onClose(func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, flushLimit)
			defer cancel()
			exporter.Close(ctx)
			return nil
		})
		all["otlp"] = exporter.Handle
	}
	return all, nil
}

func (s *Server) startConsumers(all consumers) {
	ctx, cancel := context.WithCancel(context.Background())
	var consuming sync.WaitGroup
	for name, handle := range all {
		consuming.Go(func() {
			if err := s.engine.Consume(ctx, name, handle); ctx.Err() == nil {
				s.fail(fmt.Errorf("read the log for the %s: %w", name, err))
			}
		})
	}
	s.onClose(func(context.Context) error {
		cancel()
		consuming.Wait()
		return nil
	})
}
