package engine

import (
	"cmp"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server/internal/partition"
	"github.com/turnkeeper/turnkeeper/store"
)

// Folded implements [partition.Sink].
func (r *runner) Folded(c *store.Commit) {
	r.folded.Add(int64(c.Size))
	if len(c.Tombstones) > 0 {
		r.tail.clear() // It may hold the deleted turns.
	} else {
		r.tail.add(c)
	}
}

// Committed implements [partition.Sink]. The status goes out before the answers
// do, so that a query made after an answer knows of its commit.
func (r *runner) Committed(report partition.Report) {
	r.live = liveSubject{}
	r.roster.committed(report.Records)
	r.report()
	if o := r.engine.c.Observer; o != nil {
		o.Committed(Commit{report, r.log.Partition, time.Since(r.appendBegan)})
	}
}

// Event implements [partition.Sink].
func (r *runner) Event(key events.Key, line []byte) {
	c := &r.engine.c
	if r.live.key != key {
		subject := c.Subjects.Events(key.Session, key.Turn)
		r.live = liveSubject{key, subject, c.Subscribed == nil || c.Subscribed(subject)}
	}
	if r.live.subscribed {
		r.published(c.Conn.Publish(r.live.subject, line))
	}
}

// liveSubject is where the last event of a commit went. The next is often of the same turn.
type liveSubject struct {
	key        events.Key
	subject    string
	subscribed bool
}

// Decision implements [partition.Sink].
func (r *runner) Decision(d *events.Decision) {
	c := &r.engine.c
	data, err := events.Marshal(d)
	if err == nil {
		err = c.Conn.Publish(c.Subjects.Decisions(cmp.Or(d.Runtime, events.DefaultRuntime), d.Session, d.Turn), data)
	}
	// The texts already sent can add up to any size. Their positions remain.
	if errors.Is(err, nats.ErrMaxPayload) && d.Sent != nil {
		d.Sent = nil
		r.Decision(d)
		return
	}
	r.published(err)
}

// published only notes a failure: live subjects are at most once.
func (r *runner) published(err error) {
	if err != nil {
		r.logger.Debug("a live message was not published", zap.Error(err))
	}
}
