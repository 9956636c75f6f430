package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

// openRow leaves turns open after a progress message, and times each stall alert
// from its deadline to its arrival. The policy only shortens the wait.
func (b *bench) openRow(ctx context.Context) (lines []line, err error) {
	turns, stallAfter := b.count(100_000), 2*time.Second+b.duration(18*time.Second)
	policy := filepath.Join(b.dir, "open.toml")
	if err := os.WriteFile(policy, fmt.Appendf(nil, "act_limit = \"1s\"\nstall_after = %q\n", stallAfter), 0o600); err != nil {
		return nil, err
	}
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		alerts, err := t.openTurns(ctx, turns)
		if err != nil {
			return err
		}
		memory, err := peakMemory(t.cmd.Process.Pid)
		if err != nil {
			return err
		}
		var late []time.Duration
		open := events.TurnsQuery{Filter: events.Filter{Open: new(true)}, Paging: events.Paging{Limit: events.MaxPage}}
		for turn, err := range t.client.Turns(ctx, open) {
			if err != nil {
				return err
			}
			late = append(late, alerts[turn.Turn].Sub(turn.Started.Add(stallAfter)))
		}
		if len(late) != turns || quantile(late, 0) < 0 {
			return fmt.Errorf("%d of %d turns are open, or an alert came early", len(late), turns)
		}
		work := number(turns) + " open turns: "
		worst := timeUnder(work+"latest timer", quantile(late, 1), 100*time.Millisecond)
		worst.ours += " (p99 " + short(quantile(late, 0.99)) + ")"
		lines = []line{memoryUnder(work+"peak memory", memory, 250), worst}
		return nil
	}, "--policy", policy)
	return lines, err
}

// openTurns starts turns that stall, and returns when each one's alert arrived.
func (t *turnkeeper) openTurns(ctx context.Context, turns int) (map[string]time.Time, error) {
	alerts, all := make(map[string]time.Time, turns), make(chan struct{})
	arrived := sync.OnceFunc(func() { close(all) })
	sub, err := t.conn.Subscribe(events.DefaultSubjects.Decisions("", "", ""), func(msg *nats.Msg) {
		if len(alerts) < turns {
			alerts[msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:]] = time.Now()
		}
		if len(alerts) == turns {
			arrived()
		}
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	_, err = load(ctx, concurrency, t.overNATS, func(s sender, t *turn) error {
		_, err := s.send(t, t.prefix(untilProgress))
		return err
	}, upTo(turns))
	if err != nil {
		return nil, err
	}
	select {
	case <-all:
		return alerts, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the stall alerts: %w", ctx.Err())
	}
}

func (b *bench) storedTurns() int { return b.count(1_000_000) }

// serveFull starts the service again on a store of closed turns, which the first
// call makes.
func (b *bench) serveFull(ctx context.Context) (*turnkeeper, error) {
	if b.fullStore == "" {
		dir, err := b.folder()
		if err != nil {
			return nil, err
		}
		t, err := b.serve(ctx, dir, "")
		if err != nil {
			return nil, err
		}
		turns, err := load(ctx, concurrency, t.overNATS, wholeTurn, upTo(b.storedTurns()))
		if err == nil {
			err = t.confirmDelivered(ctx, time.Time{}, turns)
		}
		t.stop()
		if err != nil {
			return nil, err
		}
		b.fullStore = dir
	}
	return b.serve(ctx, b.fullStore, "")
}

func (b *bench) storedRow(ctx context.Context) ([]line, error) {
	empty, err := b.run(ctx, natsByEvent)
	if err != nil {
		return nil, err
	}
	t, err := b.serveFull(ctx)
	if err != nil {
		return nil, err
	}
	full, err := b.saturateAndConfirm(ctx, t, t.overNATS, eventByEvent)
	t.kill()
	t.stop()
	if err != nil {
		return nil, err
	}
	revived, err := b.serveFull(ctx)
	if err != nil {
		return nil, err
	}
	revived.stop()
	work := number(b.storedTurns()) + " turns stored: "
	return []line{
		compareRates(work+"a request per event, NATS", full.rate, "empty store", empty.rate).atLeast(0.8),
		timeUnder(work+"ready after a clean stop", t.ready, 500*time.Millisecond),
		timeUnder(work+"ready after kill -9", revived.ready, 500*time.Millisecond),
	}, nil
}

// longRow compares the last tenth of one long turn's events with the first.
func (b *bench) longRow(ctx context.Context) (lines []line, err error) {
	count := max(100, b.count(50_000))
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		s, long := natsSender{t.conn}, newTurn()
		long.renew()
		if _, err := s.send(long, long.prefix(opening)); err != nil {
			return err
		}
		took, err := timeEach(count, func(i int) error {
			body, err := events.Marshal(long.work(i))
			if err == nil {
				_, err = s.send(long, body)
			}
			return err
		})
		if err != nil {
			return err
		}
		stored, err := t.client.Get(ctx, events.Key{Session: long.id, Turn: long.id})
		if err != nil {
			return err
		}
		if stored.Events != opening+count {
			return fmt.Errorf("the turn has %d events of %d", stored.Events, opening+count)
		}
		first, last := quantile(took[:count/10], 0.5), quantile(took[count-count/10:], 0.5)
		lines = []line{line{
			work: "one turn of " + number(count) + " events: median of the last tenth", ours: short(last),
			peer: "first tenth " + short(first), ratio: last.Seconds() / first.Seconds(),
		}.atMost(1.25)}
		return nil
	})
	return lines, err
}
