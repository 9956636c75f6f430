package main

import (
	"context"
	"time"
)

func (b *bench) latencyRow(ctx context.Context) ([]line, error) {
	http, nats, peer, err := b.latencies(ctx, 1, 0.5, func() func() bool { return upTo(max(20, b.count(200))) })
	against := func(work string, ours time.Duration) line {
		return line{work: work, ours: short(ours), peer: "Restate " + short(peer), ratio: ours.Seconds() / peer.Seconds()}.atMost(0.2)
	}
	return []line{
		against("last event to decision, unloaded median, HTTP", http),
		against("last event to decision, unloaded median, NATS", nats),
	}, err
}

func (b *bench) pacedRow(ctx context.Context) ([]line, error) {
	http, nats, peer, err := b.latencies(ctx, concurrency, 0.99, func() func() bool {
		return paced(max(50, b.count(800)), time.Second/100)
	})
	against := func(work string, ours time.Duration) line {
		l := timeUnder(work, ours, 5*time.Millisecond)
		l.peer, l.ratio = "Restate "+short(peer), ours.Seconds()/peer.Seconds()
		return l
	}
	return []line{
		against("last event to decision at 100 turns/s, p99, HTTP", http),
		against("last event to decision at 100 turns/s, p99, NATS", nats),
	}, err
}

// latencies gives each system the same schedule of turns, after a short warm-up,
// and returns one quantile of the time from last event to decision.
func (b *bench) latencies(ctx context.Context, workers int, q float64, schedule func() func() bool) (http, nats, peer time.Duration, err error) {
	const warmTurns = 20
	played := 0
	measure := func(dial dialer, result *time.Duration) error {
		if _, err := load(ctx, 1, dial, eventByEvent, upTo(warmTurns)); err != nil {
			return err
		}
		var took samples
		turns, err := load(ctx, workers, dial, took.lastEvents, schedule())
		if err == nil {
			*result, played = quantile(took.list, q), played+warmTurns+turns
		}
		return err
	}
	err = b.withEmpty(ctx, func(t *turnkeeper) error {
		if err := measure(t.overHTTP, &http); err != nil {
			return err
		}
		if err := measure(t.overNATS, &nats); err != nil {
			return err
		}
		return t.confirm(ctx, time.Time{}, played)
	})
	if err == nil {
		err = b.withRestate(ctx, func(r *restate) error { return measure(r.overHTTP, &peer) })
	}
	return http, nats, peer, err
}
