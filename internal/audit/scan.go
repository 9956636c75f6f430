package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

type file struct {
	path string
	// named is true if the user gave it, and so expects it to be a log.
	named bool
}

// scan reads each log by itself, on every core, and returns what read made of
// them in order of their paths. Whatever read returns beside an error is kept.
func scan[T any](in Input, read func(path string, o logfile.Options) ([]T, error)) ([]T, Coverage) {
	files, unreadable := find(in.Paths)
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
			r.items, r.err = read(f.path, o)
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
		case !files[i].named && (errors.Is(r.err, logfile.ErrNotALog) || r.err == nil && isEmpty(files[i].path)):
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

func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Size() == 0
}

// find lists what may be logs. Inside a folder it takes regular files and links
// to them, so that a pipe or a socket cannot hold it up.
func find(paths []string) (files []file, unreadable []error) {
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			files = append(files, file{root, true})
			continue
		}
		// The separator makes the walk enter a root that is a link.
		_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			switch path = filepath.Clean(path); {
			case err != nil:
				unreadable = append(unreadable, fmt.Errorf("search a folder: %w", err))
			case entry.IsDir() && logfile.IsOneLog(path):
				files = append(files, file{path, true})
				return fs.SkipDir
			case !entry.IsDir():
				if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
					files = append(files, file{path, false})
				}
			}
			return nil
		})
	}
	return files, unreadable
}
