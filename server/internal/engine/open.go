package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/internal/index"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

const (
	// openWait is how long a shared log gets to elect its leaders.
	openWait = 30 * time.Second
	// startWait is how long Start waits for every partition to have an owner.
	startWait = 10 * time.Second
)

// open brings every partition up to the end of its log.
func (e *Engine) open(ctx context.Context) error {
	if err := e.recover(ctx); !errors.Is(err, index.ErrCorrupt) {
		return err
	}
	// The damage lay deeper than opening looks. The file is now marked for a rebuild.
	return e.recover(ctx)
}

// retryStart repeats a step of starting up while a cluster may be in an election,
// and for as long as an older instance runs.
func (e *Engine) retryStart(ctx context.Context, step func() error) error {
	var failing, said time.Time
	var failure error
	_, err := backoff.Retry(ctx, func() (any, error) {
		failure = step()
		if failing.IsZero() || errors.Is(failure, store.ErrOlderInstance) {
			failing = time.Now()
		}
		if failure == nil || !e.c.Shared || permanent(failure) || time.Since(failing) > openWait {
			return nil, nil
		}
		if time.Since(said) > openWait {
			said = time.Now()
			e.c.Log.Info("waiting for JetStream", zap.Error(failure))
		}
		return nil, failure
	}, backoff.WithBackOff(backoff.NewConstantBackOff(retryEvery)), backoff.WithMaxElapsedTime(0))
	return cmp.Or(failure, err)
}

func permanent(err error) bool {
	for _, cause := range []error{
		store.ErrConfig, store.ErrNoLog, store.ErrVersion, partition.ErrDamage, index.ErrCorrupt, jetstream.ErrJetStreamNotEnabledForAccount,
	} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

// openStore refuses to start over where the index has seen a log that is gone:
// every turn of that would look new, and could be answered again.
func (e *Engine) openStore(ctx context.Context) error {
	indexed, err := e.index.Log()
	if err != nil {
		return err
	}
	e.store, err = store.Open(ctx, e.c.Conn, store.Config{
		Subjects: e.c.Subjects, Domain: e.c.Domain, Partitions: e.c.Partitions, Replicas: e.c.Replicas,
		Alone: !e.c.Shared, Existing: indexed != "" && !e.c.AcceptDamage,
	})
	switch {
	case err != nil && !errors.Is(err, store.ErrNoLog):
		return err
	case err == nil && (indexed == "" || indexed == e.store.Logs[0].ID):
		return nil
	case e.c.AcceptDamage:
		e.c.Log.Warn("going on without the log that the index had seen")
		return e.index.Clear()
	}
	return fmt.Errorf("%w: the log that the index in %s has seen is gone, or --prefix or --nats names another; "+
		"restore the log, or delete that folder to start without it", partition.ErrDamage, e.c.Dir)
}

func (e *Engine) recover(ctx context.Context) (err error) {
	if e.index, err = index.Open(e.c.Dir); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, e.index.Close())
		}
	}()
	if e.index.Replaced != nil {
		e.c.Log.Warn("rebuilding the index from the log", zap.NamedError("cause", e.index.Replaced))
	}
	if err := e.retryStart(ctx, func() error { return e.openStore(ctx) }); err != nil {
		return err
	}

	e.runners = nil
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, log := range e.store.Logs {
		r := newRunner(e, log)
		e.runners = append(e.runners, r)
		group.Go(func() error { return e.retryStart(ctx, func() error { return r.recover(ctx) }) })
	}
	return group.Wait()
}

// recover opens the partition and follows it to its end.
func (r *runner) recover(ctx context.Context) (err error) {
	e := r.engine
	if e.c.AcceptDamage {
		if err := r.acceptDamage(ctx); err != nil {
			return err
		}
	}
	r.p, err = partition.Open(ctx, partition.Config{
		Log: r.log, Index: e.index, Sink: r, Policies: e.c.Policies, Logger: r.logger,
		Shared: e.c.Shared, Cached: max(cachedTurns/len(e.store.Logs), 64), Resident: residentTurns / len(e.store.Logs),
	})
	if err != nil {
		return err
	}
	defer r.awaitFlush()
	said := time.Now()
	for atEnd := false; !atEnd; {
		if atEnd, err = r.p.Follow(ctx); err != nil {
			return err
		}
		if r.awaitFlush(); r.indexFault != nil {
			return r.indexFault
		}
		if r.p.Stale() {
			r.startFlush(ctx)
		}
		if time.Since(said) > 5*time.Second {
			said = time.Now()
			r.logger.Info("indexing the log", zap.Uint64("commit", r.p.Seq()))
		}
	}
	if r.awaitFlush(); errors.Is(r.indexFault, index.ErrCorrupt) {
		return r.indexFault
	}
	r.startSeq = r.p.Seq()
	r.report()
	return nil
}
