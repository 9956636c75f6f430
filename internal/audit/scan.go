package audit

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/turnkeeper/turnkeeper/internal/logfile"
)

// Input says what to read and how.
type Input struct {
	// Paths are files, or folders to search.
	Paths []string
	Read  logfile.Options
	// ChangedSince, if set, leaves unread the files of lines that were last written before it.
	ChangedSince time.Time
	// Progress, if set, is told how many bytes are done, one call at a time.
	Progress func(done, total int64)
}

// Coverage says what became of the files.
type Coverage struct {
	// Logs counts those that were read, PassedOver those that are no logs, and
	// Older those that had not changed.
	Logs, PassedOver, Older int
	// Unreadable has an error for each of the rest. Each names its file.
	Unreadable []error
}

// scan reads each log by itself, on every core, and returns what read made of
// them in order of their paths. Read is told its share of the cores. Whatever
// read returns beside an error is kept.
func scan[T any](in Input, read func(f logfile.File, o logfile.Options, cores int) ([]T, error)) ([]T, Coverage) {
	found, unreadable := logfile.Find(in.Paths)
	files := slices.DeleteFunc(found, func(f logfile.File) bool { return f.UnchangedSince(in.ChangedSince) })
	coverage := Coverage{Older: len(found) - len(files), Unreadable: unreadable}
	type result struct {
		items    []T
		warnings []string
		err      error
	}
	results := make([]result, len(files))

	progress := meter{tell: in.Progress}
	for _, f := range files {
		progress.total += f.Size
	}
	// Most files are small, so a goroutine for each would spend its time growing a stack.
	var workers sync.WaitGroup
	var next atomic.Int64
	cores := runtime.GOMAXPROCS(0)
	for range cores {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(files)); i = next.Add(1) - 1 {
				r, o, left := &results[i], in.Read, files[i].Size
				o.Warn = func(message string) { r.warnings = append(r.warnings, message) }
				o.Progress = func(bytes int) { progress.advance(&left, int64(bytes)) }
				r.items, r.err = read(files[i], o, max(1, cores/len(files)))
				progress.advance(&left, left)
			}
		})
	}
	workers.Wait()

	var items []T
	for i, r := range results {
		items = append(items, r.items...)
		switch {
		case files[i].PassedOver(r.err):
			coverage.PassedOver++
			continue
		case r.err != nil:
			coverage.Unreadable = append(coverage.Unreadable, r.err)
		default:
			coverage.Logs++
		}
		for _, warning := range r.warnings {
			if in.Read.Warn != nil {
				in.Read.Warn(warning)
			}
		}
	}
	return items, coverage
}

// meter adds up the progress of all files.
type meter struct {
	mu          sync.Mutex
	done, total int64
	tell        func(done, total int64)
}

// advance counts no more of a file than is left of it, since one may be read twice.
func (m *meter) advance(left *int64, bytes int64) {
	bytes = min(bytes, *left)
	if m.tell == nil || bytes == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	*left -= bytes
	m.done += bytes
	m.tell(m.done, m.total)
}
