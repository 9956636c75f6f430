package main

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/history"
)

func (b *bench) fileTurns() int { return (b.count(1_000_000) + len(script) - 1) / len(script) }

// largeEventFile returns a file of a million events, which the first call makes.
func (b *bench) largeEventFile() (string, error) {
	if b.eventFile == "" {
		path := filepath.Join(b.dir, "events.jsonl")
		if err := writeTurns(path, b.fileTurns()); err != nil {
			return "", err
		}
		b.eventFile = path
	}
	return b.eventFile, nil
}

func writeTurns(path string, turns int) error {
	return writeFile(path, func(w io.Writer) {
		t := newTurn()
		for range turns {
			t.renew()
			_, _ = w.Write(t.body)
		}
	})
}

// writeFile reports the errors of write's writes too.
func writeFile(path string, write func(io.Writer)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	write(w)
	return errors.Join(w.Flush(), file.Close())
}

// writeVariedTurns writes at least so many events of the turns that the property
// tests use: careless runtimes, failures, long silences and late events.
func writeVariedTurns(path string, count int) (turns int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	for ; count > 0 && err == nil; turns++ {
		var lines []byte
		for _, e := range history.Turn(uint64(turns)) {
			e.Session, e.Turn = fmt.Sprint("chat-", turns/10), fmt.Sprint("message-", turns)
			lines, _ = events.Append(lines, e) // Its events are all valid.
			lines, count = append(lines, '\n'), count-1
		}
		_, err = w.Write(lines)
	}
	return turns, errors.Join(w.Flush(), file.Close())
}

var (
	uuidForm = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// turnField matches the id of a turn in a file of our own events.
	turnField = regexp.MustCompile(`"turn": ?"[^"]*"`)
)

// fixture is a file of testdata, and where its ids are.
type fixture struct {
	text []byte
	ids  [][]int
}

// fixtures are copied in rotation to make a large input.
type fixtures []fixture

// fixtures reads the files of testdata that match a pattern, but for those whose
// names have except in them.
func (b *bench) fixtures(pattern, except string) (fixtures, error) {
	paths, _ := filepath.Glob(filepath.Join(b.repo, "testdata", pattern)) // The patterns are well formed.
	var all fixtures
	for _, path := range paths {
		if except != "" && strings.Contains(filepath.Base(path), except) {
			continue
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		// Every turn needs an id that can be made fresh.
		text = turnField.ReplaceAllFunc(text, func(field []byte) []byte {
			return fmt.Appendf(nil, `"turn":"%08x-0000-4000-8000-000000000000"`, crc32.ChecksumIEEE(slices.Concat([]byte(filepath.Base(path)), field)))
		})
		all = append(all, fixture{text, uuidForm.FindAllIndex(text, -1)})
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("testdata has no %s; name the source with --repo", pattern)
	}
	return all, nil
}

// copy returns the nth copy, with the end of every id changed so that ids which
// were equal still are.
func (all fixtures) copy(n int) []byte {
	f := all[n%len(all)]
	text := slices.Clone(f.text)
	for _, at := range f.ids {
		id := text[at[0]:at[1]]
		hex.Encode(id[len(id)-8:], binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(id)+uint32(n)))
	}
	return text
}

// writeFolder fills dir with a file for each copy, up to size bytes.
func (all fixtures) writeFolder(dir string, size int) (files []string, err error) {
	for n := 0; size > 0; n++ {
		path := filepath.Join(dir, fmt.Sprintf("%03d", n/1000), fmt.Sprintf("%d.jsonl", n))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		text := all.copy(n)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return nil, err
		}
		files, size = append(files, path), size-len(text)
	}
	return files, nil
}

// writeJoined writes copies to one file, up to size bytes.
func (all fixtures) writeJoined(path string, size int) error {
	return writeFile(path, func(w io.Writer) {
		for n := 0; size > 0; n++ {
			text := all.copy(n)
			_, _ = w.Write(text)
			size -= len(text)
		}
	})
}
