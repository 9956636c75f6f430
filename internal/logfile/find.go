package logfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/turnkeeper/turnkeeper/internal/logfile/openclaw"
)

// File is something that may be a log: a file, or a folder that is one log.
type File struct {
	Path string
	// Named is true if the user gave it, and so expects it to be a log.
	Named bool
	// Size and Modified are zero unless it is a regular file.
	Size     int64
	Modified time.Time
}

// PassedOver reports whether the error of reading a file only means that a
// folder held something other than logs.
func (f File) PassedOver(err error) bool {
	return !f.Named && (errors.Is(err, ErrNotALog) || err == nil && f.Size == 0)
}

// UnchangedSince reports whether nothing was added to a log of lines after a time.
// A database does not tell, since it writes to a second file first.
func (f File) UnchangedSince(t time.Time) bool {
	return !f.Modified.IsZero() && f.Modified.Before(t) && logName.MatchString(f.Path)
}

// Find lists the files among paths and, in order of their names, those in any
// folder among them. Inside a folder it takes regular files and links to them,
// so that a pipe or a socket cannot hold it up. It follows links to folders, and
// enters each folder once. Unreadable has an error for each that it could not list.
func Find(paths []string) (files []File, unreadable []error) {
	s := search{entered: map[string]bool{}}
	for _, path := range paths {
		s.visit(path, true)
	}
	return s.files, s.unreadable
}

type search struct {
	files      []File
	unreadable []error
	entered    map[string]bool
}

func (s *search) visit(path string, named bool) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !named && !logName.MatchString(path):
		// A link that leads nowhere, or a file that its runtime has just removed.
	case err != nil || path == Stdin:
		s.files = append(s.files, File{Path: path, Named: true}) // Reading it gives the error.
	case info.Mode().IsRegular():
		s.files = append(s.files, File{Path: path, Named: named, Size: info.Size(), Modified: info.ModTime()})
	case info.IsDir() && readerOfPath(path, "") == nil:
		s.enter(path)
	case info.IsDir() || named:
		s.files = append(s.files, File{Path: filepath.Clean(path), Named: true})
	}
}

func (s *search) enter(folder string) {
	actual, err := filepath.Abs(folder)
	if err == nil {
		actual, err = filepath.EvalSymlinks(actual)
	}
	var entries []os.DirEntry
	if err == nil && !s.entered[actual] {
		s.entered[actual] = true
		entries, err = os.ReadDir(folder)
	}
	if err != nil {
		s.unreadable = append(s.unreadable, fmt.Errorf("search a folder: %w", err))
	}
	// OpenClaw's own Codex keeps the agent's turns a second time, without their chat.
	isAgent := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == openclaw.DatabaseName })
	for _, entry := range entries {
		if !isAgent || entry.Name() != "codex-home" {
			s.visit(filepath.Join(folder, entry.Name()), false)
		}
	}
}
