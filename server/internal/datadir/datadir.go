// Package datadir lays out a service's data folder, keeps it private, and lets
// one process use it at a time.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

const (
	logName   = "log"
	indexName = "index"
	lockName  = "lock"

	private = 0o700
)

// Dir is a data folder that this process has locked.
type Dir struct {
	path string
	lock *flock.Flock
}

// Create locks the folder at path, making it first if need be. The system frees
// the lock when the process dies, so a crash leaves nothing to clean up.
func Create(path string) (*Dir, error) {
	if err := prepare(path); err != nil {
		return nil, fmt.Errorf("prepare the data folder: %w; choose another with --data", err)
	}
	lock := flock.New(filepath.Join(path, lockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is in use by another Turnkeeper; stop that one, or choose another folder with --data", path)
	}
	return &Dir{path, lock}, nil
}

// Open is [Create] for a folder that a service has used before.
func Open(path string) (*Dir, error) {
	if _, err := os.Stat(filepath.Join(path, logName)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a Turnkeeper data folder; name one with --data", path)
	}
	return Create(path)
}

// Log is where the embedded server keeps its streams.
func (d *Dir) Log() string { return filepath.Join(d.path, logName) }

// HasLog reports whether an embedded server has used the folder.
func (d *Dir) HasLog() bool {
	entries, _ := os.ReadDir(d.Log()) // Create has made it.
	return len(entries) > 0
}

// Index is where the engine keeps what it can rebuild from the log.
func (d *Dir) Index() string { return filepath.Join(d.path, indexName) }

// Close frees the folder.
func (d *Dir) Close() error { return d.lock.Close() }

func prepare(path string) error {
	folders := []string{filepath.Join(path, logName), filepath.Join(path, indexName)}
	for _, folder := range folders {
		if err := os.MkdirAll(folder, private); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if err := os.Chmod(folder, private); err != nil {
			return err
		}
	}
	// The chats are private by now. A folder that holds other things, such as
	// /tmp, or that is not ours to change, such as a volume, keeps its mode.
	if !slices.ContainsFunc(entries, isForeign) {
		_ = os.Chmod(path, private)
	}
	return nil
}

func isForeign(entry fs.DirEntry) bool {
	return !slices.Contains([]string{logName, indexName, lockName}, entry.Name())
}
