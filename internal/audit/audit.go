// Package audit goes through many logs with no server, to find the turns that
// went wrong or that another policy would settle differently.
package audit

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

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

// Run audits every log under the input's paths. A file that cannot be read is no
// error: the report names it.
func Run(in Input, o Options) (*Report, error) {
	ledger := &ledger{options: o, indexes: map[verdict]uint32{}, results: map[*account]*replay.Result{}}
	accounts, coverage := scan(in, func(f logfile.File, read logfile.Options, cores int) ([]*account, error) {
		options := o.Replay
		read.Borrow, options.Once, options.Cores = options.NoLog, f.Size == 0 && !logfile.CanReread(f.Path), cores
		found, err := replay.Summarize(logfile.Read(f.Path, read), options, func(r *replay.Result) *account {
			return ledger.account(f.Path, r)
		})
		// A turn that was open at a bad line may have ended well after it.
		return slices.DeleteFunc(found, func(a *account) bool { return a == nil || a.open && err != nil }), err
	})
	report := &Report{Coverage: coverage, spool: &ledger.spool}
	if err := report.spool.err; err != nil {
		return nil, errors.Join(err, report.Close())
	}
	turns := make([]int, len(ledger.verdicts))
	for _, a := range distinct(accounts, func(a *account) identity { return a.id }, (*account).better) {
		turns[a.verdict]++
		report.Spent, report.Wasted = report.Spent.Add(a.spent.cost()), report.Wasted.Add(a.wasted.cost())
		if ledger.verdicts[a.verdict].faults != "" {
			report.listed = append(report.listed, a)
		}
		if result := ledger.results[a]; result != nil {
			report.replayed = append(report.replayed, result)
		}
	}
	report.count(ledger.verdicts, turns)
	return report, nil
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
		if text, err = r.spool.read(text, a.start, a.length); err != nil {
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
