package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/turnkeeper/turnkeeper/server"
)

const warmTurns = 20

func (b *bench) latencyRow(ctx context.Context) ([]line, error) {
	trial := latencyTrial{1, 0.5, func() func() bool { return upTo(max(20, b.count(200))) }}
	http, nats, peer, err := b.latencies(ctx, trial)
	if err != nil {
		return nil, err
	}
	embedded, err := b.embeddedLatency(ctx, trial)
	against := func(work string, ours time.Duration) line {
		return line{work: work, ours: short(ours), peer: "Restate " + short(peer), ratio: ours.Seconds() / peer.Seconds()}
	}
	return []line{
		against("last event to decision, unloaded median, HTTP", http).atMost(0.2),
		against("last event to decision, unloaded median, NATS", nats).atMost(0.2),
		against("last event to decision, unloaded median, embedded", embedded).atMost(0.1),
	}, err
}

func (b *bench) pacedRow(ctx context.Context) ([]line, error) {
	http, nats, peer, err := b.latencies(ctx, latencyTrial{concurrency, 0.99, b.hundredASecond})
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

func (b *bench) hundredASecond() func() bool { return paced(max(50, b.count(800)), time.Second/100) }

// latencyTrial is a schedule of turns, and the quantile that is taken of their
// times from last event to decision.
type latencyTrial struct {
	workers  int
	quantile float64
	schedule func() func() bool
}

// run also returns how many turns it played, with those of its short warm-up.
func (l latencyTrial) run(ctx context.Context, dial dialer) (time.Duration, int, error) {
	if _, err := load(ctx, 1, dial, eventByEvent, upTo(warmTurns)); err != nil {
		return 0, 0, err
	}
	var took samples
	turns, err := load(ctx, l.workers, dial, took.lastEvents, l.schedule())
	if err != nil {
		return 0, 0, err
	}
	return quantile(took.list, l.quantile), warmTurns + turns, nil
}

// latencies gives each system the same trial.
func (b *bench) latencies(ctx context.Context, trial latencyTrial) (http, nats, peer time.Duration, err error) {
	err = b.withEmpty(ctx, func(t *turnkeeper) (err error) {
		var overHTTP, overNATS int
		if http, overHTTP, err = trial.run(ctx, t.overHTTP); err != nil {
			return err
		}
		if nats, overNATS, err = trial.run(ctx, t.overNATS); err != nil {
			return err
		}
		return t.confirm(ctx, time.Time{}, overHTTP+overNATS)
	})
	if err == nil {
		err = b.withRestate(ctx, func(r *restate) (err error) {
			peer, _, err = trial.run(ctx, r.overHTTP)
			return err
		})
	}
	return http, nats, peer, err
}

// embeddedLatency runs the service in this process, as a bot that embeds it does.
func (b *bench) embeddedLatency(ctx context.Context, trial latencyTrial) (_ time.Duration, err error) {
	dir, err := b.folder()
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	service, err := server.Start(ctx, server.Config{Dir: dir})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, service.Close(ctx)) }()
	conn, err := service.Connect()
	if err != nil {
		return 0, err
	}
	took, _, err := trial.run(ctx, func() (sender, error) { return natsSender{conn}, nil })
	return took, err
}
