package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/turnkeeper/turnkeeper/events"
)

// dispatcher hands decisions to handlers: once each, and in order within a turn.
type dispatcher struct {
	client        *Client
	handlers      Handlers
	listening     context.Context
	stopListening context.CancelFunc

	mu   sync.Mutex // taken before Client.mu
	seen *lru.Cache[string, struct{}]
	// lanes holds, by number, the decisions that wait for their turn's goroutine.
	// A turn has an entry for as long as that goroutine runs.
	lanes map[events.Key][]events.Decision
}

// receive takes decisions from any source, perhaps not for the first time.
func (c *Client) receive(decisions []events.Decision) {
	if len(decisions) == 0 {
		return
	}
	d := c.listener()
	if d != nil {
		// An answer and a live message race with the same decisions. Whichever
		// loses must find them wholly dealt with, and in order.
		d.mu.Lock()
		defer d.mu.Unlock()
	}
	for i := range decisions {
		decision := &decisions[i]
		ours := !stopsAttempt(decision) || c.running.stop(decision)
		if c.opts.Owns != nil {
			ours = c.opts.Owns(decision.Key())
		}
		if !ours || d == nil || d.handlers[decision.Kind] == nil {
			continue
		}
		_, seen := d.seen.Get(decision.ID) // Get keeps it from being forgotten while sweeps find it.
		if !seen {
			d.seen.Add(decision.ID, struct{}{})
			d.schedule(*decision)
		}
	}
}

// schedule keeps a decision out of its lane until it is due, so that it holds up
// no other. One that is not due by Close stays pending for the next worker.
func (d *dispatcher) schedule(decision events.Decision) {
	if !decision.After.After(decision.Time) {
		d.enter(decision)
		return
	}
	// The service's clock set After. Ours may be behind, but the delay is no longer for that.
	delay := min(time.Until(decision.After), decision.After.Sub(decision.Time))
	d.client.spawn(func() {
		select {
		case <-time.After(delay):
			d.mu.Lock()
			defer d.mu.Unlock()
			d.enter(decision)
		case <-d.listening.Done():
		}
	})
}

// enter, like schedule, is called with d.mu held.
func (d *dispatcher) enter(decision events.Decision) {
	key := decision.Key()
	lane, running := d.lanes[key]
	at, _ := slices.BinarySearchFunc(lane, decision.Number, func(e events.Decision, number int) int {
		return cmp.Compare(e.Number, number)
	})
	d.lanes[key] = slices.Insert(lane, at, decision)
	if !running {
		d.client.spawn(func() { d.runLane(key) })
	}
}

func (d *dispatcher) runLane(key events.Key) {
	for {
		decision, ok := d.next(key)
		if !ok {
			return
		}
		wanted, err := d.stillWanted(&decision)
		switch {
		case err != nil:
			d.failed(&decision, err)
		case !wanted:
		case purposes[decision.Kind] != "":
			d.client.spawn(func() { d.handle(decision) })
		default:
			d.handle(decision)
		}
	}
}

func (d *dispatcher) next(key events.Key) (events.Decision, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	lane := d.lanes[key]
	if len(lane) == 0 || d.client.ctx.Err() != nil {
		delete(d.lanes, key)
		return events.Decision{}, false
	}
	d.lanes[key] = lane[1:]
	return lane[0], true
}

// stillWanted asks the service about a decision that sets work going. It may
// have been withdrawn on its way here, even by an event of ours that is still
// queued, and the list of pending decisions lags.
func (d *dispatcher) stillWanted(decision *events.Decision) (bool, error) {
	switch {
	case !needsConfirming(decision.Kind):
		return true, nil
	case d.client.ofBot && asksForReply(decision):
		return d.client.botMayClaim(decision)
	default:
		return d.client.stillPending(decision)
	}
}

func (c *Client) stillPending(decision *events.Decision) (bool, error) {
	if err := await(c.ctx, c.flushed(decision.Session)); err != nil {
		return false, err
	}
	var turn events.Turn
	err := c.persist(c.ctx, func() (err error) {
		turn, err = c.Get(c.ctx, decision.Key())
		return err
	})
	if errors.Is(err, events.ErrTooLarge) {
		return true, nil // The claim decides.
	}
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(turn.Decisions, func(now events.Decision) bool {
		return now.Number == decision.Number && now.Pending
	}), nil
}

func needsConfirming(kind events.DecisionKind) bool {
	switch kind {
	case events.Release, events.Cancel, events.Suppress, events.Alert, events.Close:
		return false
	default:
		return true
	}
}

// errNotYet is a handler's way to leave a decision to the next sweep.
var errNotYet = errors.New("not yet")

func (d *dispatcher) handle(decision events.Decision) {
	turn := d.client.Turn(decision.Key())
	if decision.Kind == events.Fallback {
		turn.fallback = &decision
	}
	err := d.handlers[decision.Kind](d.client.ctx, turn, decision)
	if err != nil && !errors.Is(err, ErrStale) {
		d.failed(&decision, err)
	}
}

// failed lets the next sweep find the decision again.
func (d *dispatcher) failed(decision *events.Decision, err error) {
	if !errors.Is(err, errNotYet) {
		d.client.opts.OnError(fmt.Errorf("handle %s of turn %q in session %q: %w", decision.Code(), decision.Turn, decision.Session, err))
	}
	if decision.Pending {
		d.seen.Remove(decision.ID)
	}
}
