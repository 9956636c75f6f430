package partition

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/store"
)

// Job is one request: events to step, history to import, or upkeep.
type Job struct {
	Events  []events.Event  `json:"events,omitempty"`
	History []events.Record `json:"history,omitempty"`
	Upkeep  *Upkeep         `json:"upkeep,omitzero"`
	// Done is called once, by [Partition.Commit]. Its error is an [*events.Error].
	Done func(Result, error) `json:"-"`

	loaded map[events.Key]*Loaded
}

// Session returns the session of a job's events or history.
func (job *Job) Session() string {
	switch {
	case len(job.Events) > 0:
		return job.Events[0].Session
	case len(job.History) > 0:
		return job.History[0].Key().Session
	}
	return ""
}

// Result is the answer to a [Job].
type Result struct {
	Answer   events.Answer       `json:"answer,omitzero"`
	Imported events.ImportAnswer `json:"imported,omitzero"`
	// Deleted and End answer upkeep.
	Deleted int      `json:"deleted,omitzero"`
	End     Position `json:"end,omitzero"`
}

// Lead starts taking jobs. Call it when [Partition.Follow] has reached the end
// of the log. If another writer has gone on since, the next commit is fenced.
//
// Runtimes buffer events while there is no leader, so the silence of the turns
// found open means nothing yet. Each one's timers wait for its act_limit.
func (p *Partition) Lead(ctx context.Context, now time.Time) error {
	p.leading = true
	for _, t := range p.turns {
		if t.Live {
			t.hold = now.Add(t.grace)
			p.schedule(t)
		}
	}
	// After a failed append this writes an empty commit, which shows that the log
	// works again and takes the place where that append could still land.
	return p.Commit(ctx, now)
}

// StepDown goes back to following.
func (p *Partition) StepDown() {
	for _, t := range p.timers {
		t.slot = 0
	}
	p.leading, p.timers, p.losses = false, nil, nil
}

// Do adds a job to the draft, which must not be full. One that is refused leaves
// nothing in it.
func (p *Partition) Do(ctx context.Context, now time.Time, job Job) {
	w := waiter{done: job.Done, upkeep: job.Upkeep != nil}
	p.loaded = job.loaded
	switch {
	case job.Upkeep != nil:
		w.result.Deleted, w.err = p.upkeep(job.Upkeep)
	case job.History != nil:
		w.result.Imported, w.err = p.importHistory(ctx, job.History)
	default:
		w.result.Answer, w.err = p.submit(ctx, now, job.Events)
	}
	p.loaded = nil
	p.draft.waiters = append(p.draft.waiters, w)
}

// Commit appends the draft as one message, and then answers and publishes. If
// it fails, every job is told so and the partition goes back to following.
func (p *Partition) Commit(ctx context.Context, now time.Time) error {
	d := &p.draft
	defer p.evict()
	defer d.reset()
	if len(d.entries) == 0 && !d.upkeep.any() && d.err == nil && !p.unsure && (!p.c.Shared || len(d.waiters) == 0) {
		p.answer()
		return nil
	}
	c := &store.Commit{Seq: p.seq + 1, Time: now, Horizon: p.horizon, Entries: d.entries}
	d.upkeep.addTo(c)
	for _, t := range d.turns {
		if d.err == nil {
			d.err = p.load(ctx, t)
		}
	}
	if d.err == nil {
		d.err = p.c.Log.Append(ctx, c)
	}
	if d.err != nil {
		return p.abandon(d.err)
	}

	p.seq, p.sum, p.unsure = c.Seq, c.Sum, false
	for i, t := range d.turns {
		p.committed(t, c, i)
	}
	p.bury(c)
	p.setHorizon(c.Horizon)
	p.c.Sink.Folded(c)
	p.c.Sink.Committed(Report{
		Seq: c.Seq, Requests: len(d.waiters), Bytes: c.Size, Records: d.records, Imported: d.imported, TimerLate: d.late,
	})
	p.answer()
	p.publish()
	return nil
}

// abandon takes back a draft that was not committed, as far as is known.
func (p *Partition) abandon(cause error) error {
	d := &p.draft
	p.undo(mark{})
	answer := Unavailable(cause)
	for _, w := range d.waiters {
		w.done(Result{}, answer)
	}
	p.unsure = !errors.Is(cause, store.ErrFenced)
	p.StepDown()
	return cause
}

func (p *Partition) publish() {
	records := p.draft.records
	for i, t := range p.draft.turns {
		e := &p.draft.entries[i]
		if e.Imported {
			continue
		}
		for line := range bytes.Lines(e.Lines) {
			switch r := records[0]; {
			case r.Event != nil:
				p.c.Sink.Event(e.Key, line[:len(line)-1])
			case r.Decision != nil && t.Damaged:
				p.c.Sink.Decision(r.Decision)
			case r.Decision != nil:
				whole := t.state.Decision(r.Decision.Number)
				p.c.Sink.Decision(&whole)
			}
			records = records[1:]
		}
	}
}
