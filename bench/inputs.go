package main

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"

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
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w, t := bufio.NewWriterSize(file, 1<<20), newTurn()
	for range turns {
		t.renew()
		_, _ = w.Write(t.body) // Flush reports it.
	}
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

var uuidForm = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// rollout is a fixture, and where its ids are.
type rollout struct {
	text []byte
	ids  [][]int
}

// writeRollouts fills dir with copies of the fixtures, up to size bytes.
func writeRollouts(dir, fixtures string, size int) (files []string, err error) {
	paths, _ := filepath.Glob(filepath.Join(fixtures, "*.jsonl")) // The pattern is well formed.
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s has no rollouts; name the source with --repo", fixtures)
	}
	rollouts := make([]rollout, len(paths))
	for i, path := range paths {
		if rollouts[i].text, err = os.ReadFile(path); err != nil {
			return nil, err
		}
		rollouts[i].ids = uuidForm.FindAllIndex(rollouts[i].text, -1)
	}
	for n := 0; size > 0; n++ {
		path := filepath.Join(dir, fmt.Sprintf("%03d", n/1000), fmt.Sprintf("rollout-%d.jsonl", n))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		text := rollouts[n%len(rollouts)].withFreshIDs(uint32(n))
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return nil, err
		}
		files, size = append(files, path), size-len(text)
	}
	return files, nil
}

// withFreshIDs changes the end of every id, so that ids which were equal still are.
func (r rollout) withFreshIDs(copyNumber uint32) []byte {
	text := slices.Clone(r.text)
	for _, at := range r.ids {
		id := text[at[0]:at[1]]
		hex.Encode(id[len(id)-8:], binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(id)+copyNumber))
	}
	return text
}
