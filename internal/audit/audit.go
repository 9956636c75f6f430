// Package audit goes through many logs with no server, to find the turns that
// went wrong or that another policy would settle differently.
package audit

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile"
	"github.com/turnkeeper/turnkeeper/replay"
)

// Options say how to audit.
type Options struct {
	Replay replay.Options
	// Since, if set, leaves out the turns whose last event came before it.
	Since time.Time
	// Describe returns what [Report.WriteListed] will write for a turn with a
	// fault. It is called from several goroutines.
	Describe func(file string, turn *events.Turn) ([]byte, error)
}

// Report is what an audit found. Close it after use.
type Report struct {
	Coverage
	Summary
	listed   []*account
	replayed []*replay.Result
	spool    *spool
}

// account is what one file says of a turn. There is one in memory for every turn,
// so it is small, and a healthy turn has no details.
type account struct {
	id                   identity
	updated              int64
	runtime              unique.Handle[string]
	calls, input, output uint32
	events               uint32
	caveats              uint8
	open, running        bool
	unsure               bool
	*details
}

type details struct {
	wasted      events.Cost
	faults      []events.Fault
	cause       unique.Handle[string]
	description span
	// replayed has the turn's log, unless the options said NoLog.
	replayed *replay.Result
}

// Run audits every log under the input's paths. A file that cannot be read is no
// error: the report names it.
func Run(in Input, o Options) (*Report, error) {
	report := &Report{spool: new(spool)}
	accounts, coverage := scan(in, func(path string, read logfile.Options) ([]*account, error) {
		options := o.Replay
		read.Borrow, options.Once = options.NoLog, !logfile.CanReread(path)
		found, err := replay.Summarize(logfile.Read(path, read), options, func(r *replay.Result) *account {
			return report.account(path, r, &o)
		})
		// A turn that was open at a bad line may have ended well after it.
		return slices.DeleteFunc(found, func(a *account) bool { return a == nil || a.open && err != nil }), err
	})
	if err := report.spool.err; err != nil {
		return nil, errors.Join(err, report.Close())
	}
	report.Coverage = coverage
	for _, a := range distinct(accounts, func(a *account) identity { return a.id }, (*account).better) {
		report.add(a)
		if a.details != nil && len(a.faults) > 0 {
			report.listed = append(report.listed, a)
		}
		if !o.Replay.NoLog {
			report.replayed = append(report.replayed, a.replayed)
		}
	}
	return report, nil
}

// account returns nil for a turn that is too old.
func (r *Report) account(path string, result *replay.Result, o *Options) *account {
	v := result.View()
	if !v.Updated.IsZero() && v.Updated.Before(o.Since) {
		return nil
	}
	narrow := func(n int) uint32 { return uint32(min(int64(n), math.MaxUint32)) }
	a := &account{
		id: identify(&v), updated: v.Updated.UnixMicro(), runtime: unique.Make(v.Runtime),
		calls: narrow(v.Spent.Calls), input: narrow(v.Spent.InputTokens), output: narrow(v.Spent.OutputTokens),
		events: narrow(v.Events), caveats: uint8(len(v.Caveats)), open: v.Open(), running: v.Working(),
		unsure: len(v.Faults) == 0 && slices.Contains(v.Uncertain, events.FindingStaleProgress),
	}
	if len(v.Faults) > 0 || v.Wasted.Calls > 0 || !o.Replay.NoLog {
		a.details = &details{wasted: v.Wasted, faults: v.Faults}
	}
	if len(v.Faults) > 0 {
		a.cause, a.description = unique.Make(generalCause(v.Cause)), r.spool.add(o.Describe(path, new(v)))
	}
	if !o.Replay.NoLog {
		a.replayed = result
	}
	return a
}

// better prefers the later account if either stops in the middle of an attempt.
// Otherwise it prefers the one that had to assume less, then the fuller one.
func (a *account) better(b *account) bool {
	switch {
	case (a.running || b.running) && a.updated != b.updated:
		return a.updated > b.updated
	case a.caveats != b.caveats:
		return a.caveats < b.caveats
	default:
		return a.events > b.events
	}
}

// KeepLatest leaves only the n latest turns listed, the latest last.
func (r *Report) KeepLatest(n int) {
	slices.SortStableFunc(r.listed, func(a, b *account) int { return cmp.Compare(a.updated, b.updated) })
	r.listed = r.listed[max(0, len(r.listed)-n):]
}

// WriteListed writes the description of each turn with a fault.
func (r *Report) WriteListed(w io.Writer) error {
	var text []byte
	for _, a := range r.listed {
		var err error
		if text, err = r.spool.read(text, a.description); err != nil {
			return err
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return nil
}

// Replayed returns every turn with its log, so that conversations are whole. It
// returns none if the options said NoLog.
func (r *Report) Replayed() []*replay.Result { return r.replayed }

// Close removes what the report keeps on disk.
func (r *Report) Close() error { return r.spool.close() }
