package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// saveEvery bounds how much a crash makes a consumer repeat.
	saveEvery = time.Second
	// gatherFor lets commits add up, so that a busy log is read in batches.
	gatherFor  = 20 * time.Millisecond
	maxBackoff = 30 * time.Second
)

var decisionPrefix = []byte(`{"type":"decision"`)

// Consume calls handle for each decision committed to a partition that this
// instance owns: in log order, one at a time, off the commit path, and at least
// once across restarts and takeovers. Decisions are in their logged form, and
// imported ones are left out.
//
// The name, of letters, digits, - and _, keys a durable cursor. A new name starts
// where the log ended when the engine started. Consume moves on when handle
// returns nil and otherwise tries again. It returns nil when ctx ends or the
// engine closes.
func (e *Engine) Consume(ctx context.Context, name string, handle func(context.Context, events.Decision) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	consumers := make([]*consumer, len(e.runners))
	for i, r := range e.runners {
		consumers[i] = &consumer{runner: r, key: fmt.Sprintf("follow.%s.%d", name, i), handle: handle}
	}
	defer func() {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		for _, f := range consumers {
			_ = f.save(last) // At worst the next run repeats a little.
		}
	}()
	retries := backoff.NewExponentialBackOff()
	retries.InitialInterval, retries.MaxInterval = retryEvery, maxBackoff
	for {
		pause := gatherFor
		var failed error
		for _, f := range consumers {
			failed = errors.Join(failed, f.advance(ctx))
		}
		switch {
		case errors.Is(failed, jetstream.ErrInvalidKey):
			return events.Errorf(events.ErrInternal, "%q cannot name a cursor", name)
		case failed != nil && ctx.Err() == nil:
			e.c.Log.Warn("reading decisions failed; trying again", zap.String("name", name), zap.Error(failed))
			pause = retries.NextBackOff()
		default:
			retries.Reset()
			wait, cancel := context.WithTimeout(ctx, saveEvery)
			_ = e.advanced.until(wait, func() bool { return slices.ContainsFunc(consumers, (*consumer).behind) })
			cancel()
		}
		if !sleep(ctx, pause) {
			return nil
		}
	}
}

// consumer is one name's place in one partition.
type consumer struct {
	*runner
	key    string
	handle func(context.Context, events.Decision) error

	// loaded is false whenever another instance may have moved the cursor.
	exists, loaded bool
	// done is the last commit handled whole, and handled counts decisions of the next.
	done, saved uint64
	handled     int
	savedAt     time.Time
	decoder     events.Decoder
}

func (f *consumer) behind() bool {
	return f.owned.Load() && (!f.loaded || f.done < f.status.Load().seq)
}

// advance handles up to saveEvery's worth of decisions, so that each partition gets its turn.
func (f *consumer) advance(ctx context.Context) error {
	if f.exists && !f.owned.Load() {
		err := f.save(ctx)
		f.loaded = false
		return err
	}
	if !f.loaded {
		if err := f.load(ctx); err != nil || !f.loaded {
			return err
		}
	}
	err := f.read(ctx, time.Now().Add(saveEvery))
	if time.Since(f.savedAt) >= saveEvery {
		err = errors.Join(err, f.save(ctx))
	}
	return err
}

func (f *consumer) read(ctx context.Context, until time.Time) error {
	s := f.status.Load()
	if f.done+1 < s.horizon.Floor {
		f.logger.Warn("retention purged commits before they were handled", zap.String("cursor", f.key))
		f.done, f.handled = s.horizon.Floor-1, 0
	}
	for c, err := range f.log.Read(ctx, f.done+1, s.seq, s.horizon.Lost) {
		if lost, ok := errors.AsType[*store.LostError](err); ok {
			f.logger.Error("passing over a lost commit; run turnkeeper verify", zap.String("cursor", f.key), zap.Error(err))
			f.done, f.handled = lost.Seq, 0
			continue
		}
		if err == nil {
			err = f.deliver(ctx, c)
		}
		if err != nil {
			return err
		}
		if f.done, f.handled = c.Seq, 0; time.Now().After(until) || !f.owned.Load() {
			break
		}
	}
	return nil
}

func (f *consumer) deliver(ctx context.Context, c *store.Commit) error {
	n := 0
	for _, entry := range c.Entries {
		for line := range bytes.Lines(entry.Lines) {
			if entry.Imported || !bytes.HasPrefix(line, decisionPrefix) {
				continue
			}
			if n++; n <= f.handled {
				continue
			}
			r, err := store.Decode(&f.decoder, line)
			if err == nil {
				err = f.handle(ctx, *r.Decision)
			}
			if err != nil {
				return err
			}
			f.handled = n
		}
	}
	return nil
}

// load reads the cursor. Every instance makes sure of one for every partition,
// or a new owner would start a new name after what the last one left unhandled.
func (f *consumer) load(ctx context.Context) error {
	cursor, err := store.GetOrCreate(ctx, f.engine.store.State, f.key, strconv.AppendUint(nil, f.startSeq, 10))
	if err != nil {
		return err
	}
	if f.exists = true; !f.owned.Load() {
		return nil
	}
	last, err := f.log.Last(ctx)
	if err != nil {
		return err
	}
	f.saved, err = strconv.ParseUint(string(cursor), 10, 64)
	f.done, f.handled, f.loaded = f.saved, 0, true
	if err != nil || f.saved > last {
		f.logger.Warn("a cursor is past the end of the log; going on from where it now ends", zap.String("cursor", f.key))
		f.done = f.startSeq
	}
	return nil
}

func (f *consumer) save(ctx context.Context) error {
	if !f.loaded || f.done == f.saved {
		return nil
	}
	if _, err := f.engine.store.State.PutString(ctx, f.key, strconv.FormatUint(f.done, 10)); err != nil {
		return fmt.Errorf("save cursor %s: %w", f.key, err)
	}
	f.saved, f.savedAt = f.done, time.Now()
	return nil
}
