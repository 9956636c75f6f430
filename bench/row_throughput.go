package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

const warmUp, measured = 2 * time.Second, 8 * time.Second

// throughput is the result of one run of 64 concurrent turns.
type throughput struct {
	rate   perSecond
	memory megabytes
}

// runKey describes a run. Rows that need the same one share it.
type runKey struct {
	restate bool
	via     transport
	// whole sends a turn in one request, and not one request per event.
	whole bool
}

type transport int

const (
	viaSender  transport = iota // HTTP, by the sender in this program
	viaNetHTTP                  // HTTP, by Go's own client
	viaNATS
	viaClient  // the Go client, waiting for every event
	viaRuntime // the Go client, waiting only where a runtime must
)

var (
	restateByEvent = runKey{restate: true}
	httpByEvent    = runKey{}
	natsByEvent    = runKey{via: viaNATS}
)

func (b *bench) httpRow(ctx context.Context) ([]line, error) {
	l, err := b.againstRestate(ctx, "64 turns at once, a request per event, HTTP, minimal sender", httpByEvent, restateByEvent)
	return []line{l.atLeast(6)}, err
}

// netHTTPRow is httpRow with the client that a Go program would use, for both systems.
func (b *bench) netHTTPRow(ctx context.Context) ([]line, error) {
	l, err := b.againstRestate(ctx, "64 turns at once, a request per event, HTTP, Go's net/http", runKey{via: viaNetHTTP}, runKey{restate: true, via: viaNetHTTP})
	return []line{l.atLeast(6)}, err
}

func (b *bench) natsRow(ctx context.Context) ([]line, error) {
	l, err := b.againstRestate(ctx, "64 turns at once, a request per event, NATS", natsByEvent, restateByEvent)
	return []line{l.atLeast(12)}, err
}

func (b *bench) clientRow(ctx context.Context) ([]line, error) {
	each, err := b.againstRestate(ctx, "64 turns at once, a request per event, Go client", runKey{via: viaClient}, restateByEvent)
	if err != nil {
		return nil, err
	}
	batched, err := b.againstRestate(ctx, "64 turns at once, Go client, waiting only for its two claims and the close", runKey{via: viaRuntime}, restateByEvent)
	return []line{each.atLeast(12), batched.atLeast(50)}, err
}

func (b *bench) wholeRow(ctx context.Context) ([]line, error) {
	l, err := b.againstRestate(ctx, "64 turns at once, a whole turn per request, HTTP", runKey{whole: true}, runKey{restate: true, whole: true})
	return []line{l.atLeast(3)}, err
}

func (b *bench) memoryRow(ctx context.Context) ([]line, error) {
	ours, peer, err := b.pair(ctx, httpByEvent, restateByEvent)
	return []line{line{
		work: "peak memory, 64 turns at once, HTTP", ours: ours.memory.String(), peer: "Restate " + peer.memory.String(),
		ratio: float64(ours.memory / peer.memory),
	}.atMost(1.0 / 3)}, err
}

func (b *bench) againstRestate(ctx context.Context, work string, oursKey, peerKey runKey) (line, error) {
	ours, peer, err := b.pair(ctx, oursKey, peerKey)
	return compareRates(work, ours.rate, "Restate", peer.rate), err
}

func compareRates(work string, ours perSecond, peerName string, peer perSecond) line {
	return line{work: work, ours: ours.of("turns"), peer: peerName + " " + peer.of("turns"), ratio: float64(ours / peer)}
}

func (b *bench) pair(ctx context.Context, oursKey, peerKey runKey) (ours, peer throughput, err error) {
	if ours, err = b.run(ctx, oursKey); err == nil {
		peer, err = b.run(ctx, peerKey)
	}
	return ours, peer, err
}

// run measures a new server with an empty store, unless an earlier row has.
func (b *bench) run(ctx context.Context, key runKey) (result throughput, err error) {
	if result, ok := b.runs[key]; ok {
		return result, nil
	}
	play := eventByEvent
	if key.whole {
		play = wholeTurn
	}
	if key.restate {
		err = b.withRestate(ctx, func(r *restate) error {
			result, _, err = b.saturate(ctx, r.process, key.via.dialer(r.ingress, restatePath), play)
			return err
		})
	} else {
		err = b.withEmpty(ctx, func(t *turnkeeper) error {
			dial := t.overNATS
			switch key.via {
			case viaSender, viaNetHTTP:
				dial = key.via.dialer(t.http, eventsPath)
			case viaClient, viaRuntime:
				play, err = throughClient(ctx, t.client, key.via == viaClient)
			case viaNATS:
			}
			if err != nil {
				return err
			}
			result, err = b.saturateAndConfirm(ctx, t, dial, play)
			return err
		})
	}
	if err == nil {
		b.runs[key] = result
	}
	return result, err
}

// dialer is for the two HTTP transports.
func (via transport) dialer(address string, path pathOf) dialer {
	if via == viaNetHTTP {
		return dialNetHTTP(address, path)
	}
	return func() (sender, error) { return dialHTTP(address, path) }
}

// saturate warms a server up and measures it. It also returns all the turns played.
func (b *bench) saturate(ctx context.Context, server *process, dial dialer, play player) (throughput, int, error) {
	warm, err := load(ctx, concurrency, dial, play, during(b.duration(warmUp)))
	if err != nil {
		return throughput{}, 0, err
	}
	began := time.Now()
	turns, err := load(ctx, concurrency, dial, play, during(b.duration(measured)))
	if err != nil {
		return throughput{}, 0, err
	}
	result := throughput{rate: rate(turns, time.Since(began))}
	result.memory, err = peakMemory(server.cmd.Process.Pid)
	return result, warm + turns, err
}

func (b *bench) saturateAndConfirm(ctx context.Context, t *turnkeeper, dial dialer, play player) (throughput, error) {
	since := time.Now()
	result, turns, err := b.saturate(ctx, t.process, dial, play)
	if err != nil {
		return result, err
	}
	return result, t.confirm(ctx, since, turns)
}

// throughClient plays turns as a runtime that also listens for its decisions.
// Unless it waits for each event, those between two waits share requests.
func throughClient(ctx context.Context, c *client.Client, waitForEach bool) (player, error) {
	listening := c.Handle(client.Handlers{
		events.Close: func(context.Context, *client.Turn, events.Decision) error { return nil },
	})
	return func(_ sender, t *turn) (err error) {
		var answer events.Answer
		for i := range script {
			if e := t.event(i); !waitForEach && !e.IsClaim() && i < len(script)-1 {
				c.Report(e)
			} else if answer, err = c.Submit(ctx, e); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(answer.Decisions, func(d events.Decision) bool { return d.Reason == events.ReasonProgressLast }) {
			return fmt.Errorf("the turn did not close as it should: %v", answer)
		}
		return nil
	}, listening
}
