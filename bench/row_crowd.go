package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/events"
)

// The crowd has 1,000 readers of the stream, of three kinds.
const liveReaders, stalledReaders, idleReaders = 100, 450, 450

const (
	// There are more old turns of either kind than the service's cache holds.
	oldTurns, longTurns = 2000, 6
	longTurnEvents      = 15_000
	// An old turn gets a late event at each interval.
	oldEvery, longEvery = 20 * time.Millisecond, time.Second
)

// crowdRow times claims at 100 turns a second on the full store, while the crowd
// reads, an export runs, and late events make the service load old turns.
func (b *bench) crowdRow(ctx context.Context) ([]line, error) {
	long, err := b.storeLongTurns(ctx)
	if err != nil {
		return nil, err
	}
	t, err := b.serveFull(ctx)
	if err != nil {
		return nil, err
	}
	defer t.stop()
	old, err := t.oldestTurns(ctx, min(oldTurns, b.storedTurns()))
	if err != nil {
		return nil, err
	}

	busy, done := context.WithCancel(ctx)
	defer done()
	crowd, busy := errgroup.WithContext(busy)
	var followed, exported byteCounter
	var claims samples
	err = t.openReaders(busy, crowd, &followed)
	if err == nil {
		crowd.Go(func() error { return b.keepExporting(busy, t, &exported) })
		crowd.Go(func() error { return t.sendLateEvents(busy, old, oldEvery) })
		crowd.Go(func() error { return t.sendLateEvents(busy, long, longEvery) })
		_, err = load(ctx, concurrency, t.overNATS, claims.claims, b.hundredASecond())
	}
	done()
	if failed := crowd.Wait(); !errors.Is(failed, context.Canceled) {
		err = errors.Join(err, failed)
	}
	if err != nil {
		return nil, err
	}
	if followed.Load() == 0 || exported.Load() == 0 {
		return nil, errors.New("the live readers or the export got nothing")
	}
	l := timeUnder("a claim at 100 turns/s, beside 1,000 readers, an export and old turns loading, p99", quantile(claims.list, 0.99), 10*time.Millisecond)
	l.ours += " (median " + short(quantile(claims.list, 0.5)) + ", worst " + short(quantile(claims.list, 1)) + ")"
	l.peer = fmt.Sprintf("%v followed, %v exported", megabytes(followed.Load()/1e6), megabytes(exported.Load()/1e6))
	return []line{l}, nil
}

// claims is a player that keeps the time that each claim took.
func (s *samples) claims(via sender, t *turn) (err error) {
	var answer []byte
	for i, line := range t.lines {
		began := time.Now()
		if answer, err = via.send(t, line); err != nil {
			return err
		}
		if script[i].IsClaim() {
			s.add(time.Since(began))
		}
	}
	return closed(answer, nil)
}

// storeLongTurns adds closed turns to the full store, and stops the service so
// that none stays in memory.
func (b *bench) storeLongTurns(ctx context.Context) (keys []events.Key, err error) {
	t, err := b.serveFull(ctx)
	if err != nil {
		return nil, err
	}
	defer t.stop()
	for range longTurns {
		long := newTurn()
		long.renew()
		list := []events.Event{long.event(0), long.event(1)}
		for i := range longTurnEvents {
			list = append(list, long.work(i))
		}
		list = append(list, events.Event{Type: events.TurnCancelled}, events.Event{Type: events.AttemptEnded, Attempt: "a1", Status: events.StatusAborted})
		keys = append(keys, list[0].Key())
		for request := range slices.Chunk(list, 10) {
			if _, err := (natsSender{t.conn}).send(long, encode(list[0].Key(), request)); err != nil {
				return nil, err
			}
		}
	}
	return keys, nil
}

func (t *turnkeeper) sendLateEvents(ctx context.Context, keys []events.Key, every time.Duration) error {
	for i := 0; ; i++ {
		key := keys[i%len(keys)]
		late := events.Event{Type: events.WaitEnded, Session: key.Session, Turn: key.Turn, Wait: fmt.Sprint("late-", i)}
		if _, err := t.client.Submit(ctx, late); err != nil {
			return err
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *bench) keepExporting(ctx context.Context, t *turnkeeper, out io.Writer) error {
	for ctx.Err() == nil {
		var stderr bytes.Buffer
		export := exec.CommandContext(ctx, b.program("turnkeeper"), "export", "--nats", t.nats)
		export.Stdout, export.Stderr = out, &stderr
		if err := export.Run(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("export: %w\n%s", err, &stderr)
		}
	}
	return ctx.Err()
}

// openReaders returns when every reader has its stream. The stalled ones start at
// the oldest record and read nothing, and the idle ones follow sessions with no turns.
func (t *turnkeeper) openReaders(ctx context.Context, crowd *errgroup.Group, followed io.Writer) error {
	for i := range liveReaders + idleReaders + stalledReaders {
		query := "cursor=now"
		switch {
		case i >= liveReaders+idleReaders:
			query = ""
		case i >= liveReaders:
			query += fmt.Sprint("&session=idle-", i)
		}
		conn, err := net.Dial("tcp", t.http)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		fmt.Fprintf(conn, "GET /v1/stream?%s HTTP/1.1\r\nHost: %s\r\n\r\n", query, t.http)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // Its connection is closed.
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("reader %d: %s", i, response.Status)
		}
		if i < liveReaders {
			crowd.Go(func() error {
				_, err := io.Copy(followed, conn)
				return cmp.Or(ctx.Err(), err, io.ErrUnexpectedEOF)
			})
		}
	}
	return nil
}

type byteCounter struct{ atomic.Int64 }

func (n *byteCounter) Write(p []byte) (int, error) {
	n.Add(int64(len(p)))
	return len(p), nil
}
