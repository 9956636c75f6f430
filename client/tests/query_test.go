package tests_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

func TestQueriesPageToTheEnd(t *testing.T) {
	c, ctx := newClient(t, serve(t).Connect(), client.Options{}), patient(t)
	for i := range 5 {
		c.answer(t, fmt.Sprint(i), "hello")
		must(t, c.Flush(ctx))
	}
	byTwo, turns, pending := events.Paging{Limit: 2}, "", 0
	for turn, err := range c.Turns(ctx, events.TurnsQuery{Paging: byTwo}) {
		must(t, err)
		turns += turn.Turn
	}
	equal(t, "turns", turns, "43210")
	for _, err := range c.Pending(ctx, events.PendingQuery{Paging: byTwo}) {
		must(t, err)
		pending++
	}
	equal(t, "pending decisions", pending, 5)
	counts, err := c.Counts(ctx, events.CountsQuery{})
	must(t, err)
	equal(t, "open turns", counts.Open, 5)

	_, err = c.Get(ctx, key)
	equal(t, "a missing turn", errors.Is(err, events.ErrNotFound), true)
}

func TestFollowMissesNothingAcrossRestarts(t *testing.T) {
	const inputs = 9
	service := serve(t)
	writer, reader := newClient(t, service.Connect(), client.Options{}), newClient(t, service.Connect(), client.Options{})
	writer.StartTurn(events.Event{Session: key.Session, Turn: key.Turn})
	writer.Report(input("before"))
	must(t, writer.Flush(patient(t)))

	var got string
	written := 0
	for page, err := range reader.Follow(patient(t), events.StreamQuery{Paging: events.Paging{Cursor: events.CursorNow, Limit: 2}}) {
		must(t, err)
		for _, r := range page.Records {
			got += r.Event.Input
		}
		if len(got) >= inputs {
			break
		}
		if written < inputs {
			service.Stop()
			for range 3 {
				written++
				writer.Report(input(fmt.Sprint(written)))
			}
			service.Restart()
		}
	}
	equal(t, "followed", got, "123456789")
}
