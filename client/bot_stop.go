package client

import (
	"cmp"
	"context"
	"fmt"

	"github.com/turnkeeper/turnkeeper/events"
)

// recentTurns is how many of a session's turns a Stop looks through.
const recentTurns = 50

// Stop is the user's Stop. It ends the session's turns, and the reports that they
// still owe. On this worker that happens at once, with or without the service.
// An error means that other workers may not have learned of it.
func (b *Bot) Stop(ctx context.Context, session string) error {
	if session == "" {
		return events.Errorf(events.ErrInvalidEvent, "a Stop needs a session")
	}
	stopped := map[events.Key]bool{}
	stop := func(key events.Key) {
		if !stopped[key] {
			stopped[key] = true
			b.StopTurn(key)
		}
	}
	for _, run := range b.running(session) {
		stop(run.Input.key())
	}
	before, known := b.latest.Get(session)

	ctx, cancel := context.WithTimeout(ctx, b.client.opts.ClaimTimeout)
	defer cancel()
	page, err := b.client.TurnsPage(ctx, events.TurnsQuery{Filter: events.Filter{Session: session}, Paging: events.Paging{Limit: recentTurns}})
	if err != nil {
		if known {
			stop(before)
		}
		return fmt.Errorf("find the turns to stop in session %q: %w", session, err)
	}
	now, _ := b.latest.Get(session)
	for _, turn := range page.Turns {
		ours := cmp.Or(turn.Runtime, events.DefaultRuntime) == b.client.runtime()
		afterTheStop := now != before && turn.Key() == now
		if ours && !afterTheStop && (turn.Live() || turn.OpenWork > 0) {
			stop(turn.Key())
		}
	}
	return nil
}

// StopTurn is [Bot.Stop] for one turn. It never waits.
func (b *Bot) StopTurn(key events.Key) {
	b.client.Turn(key).Report(events.Event{Type: events.TurnCancelled})
	for _, run := range b.running(key.Session) {
		if run.Input.key() == key {
			run.attempt.stop(context.Canceled)
		}
	}
}
