package audit

import (
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/turnkeeper/turnkeeper/internal/logfile"
)

// Input says what to read and how.
type Input struct {
	// Paths are files, or folders to search.
	Paths []string
	Read  logfile.Options
	// Progress, if set, is told how many files are done, one call at a time.
	Progress func(done, total int)
}

// Coverage says what became of the files.
type Coverage struct {
	// Logs counts those that were read, and PassedOver those that are no logs.
	Logs, PassedOver int
	// Unreadable has an error for each of the rest. Each names its file.
	Unreadable []error
}

// scan reads each log by itself, on every core, and returns what read made of
// them in order of their paths. Whatever read returns beside an error is kept.
func scan[T any](in Input, read func(path string, o logfile.Options) ([]T, error)) ([]T, Coverage) {
	files, unreadable := logfile.Find(in.Paths)
	type result struct {
		items    []T
		warnings []string
		err      error
	}
	results := make([]result, len(files))

	var progress sync.Mutex
	done := 0
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range files {
		workers.Go(func() error {
			r, o := &results[i], in.Read
			o.Warn = func(message string) { r.warnings = append(r.warnings, message) }
			r.items, r.err = read(f.Path, o)
			if in.Progress != nil {
				progress.Lock()
				defer progress.Unlock()
				done++
				in.Progress(done, len(files))
			}
			return nil
		})
	}
	_ = workers.Wait() // Each keeps its own error.

	var items []T
	coverage := Coverage{Unreadable: unreadable}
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
