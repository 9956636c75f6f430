package audit

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
)

// spoolBytes is how much a spool holds in memory.
const spoolBytes = 4 << 20

// spool keeps the descriptions of turns until the summary is out. Beyond a few
// thousand of them it uses a private temporary file. The zero value is ready.
type spool struct {
	mu      sync.Mutex
	tail    []byte
	file    *os.File
	written int64 // to the file; the tail follows that
	// err is the first failure to make or keep a text.
	err error
}

// span is where a text is in a spool.
type span struct {
	start  int64
	length int
}

func (s *spool) add(text []byte, err error) span {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.err == nil && len(s.tail)+len(text) > spoolBytes {
		err = s.spill()
	}
	s.err = cmp.Or(s.err, err)
	if s.err != nil {
		return span{}
	}
	at := span{s.written + int64(len(s.tail)), len(text)}
	s.tail = append(s.tail, text...)
	return at
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "turnkeeper-audit-"); err != nil {
			return fmt.Errorf("keep the list of turns; set TMPDIR to a folder with room: %w", err)
		}
		// It holds chats. Where the system allows, it has no name from the start.
		_ = os.Remove(s.file.Name())
	}
	if _, err := s.file.Write(s.tail); err != nil {
		return fmt.Errorf("keep the list of turns; set TMPDIR to a folder with room: %w", err)
	}
	s.written += int64(len(s.tail))
	s.tail = s.tail[:0]
	return nil
}

// read returns a text, in buffer if that is large enough.
func (s *spool) read(buffer []byte, at span) ([]byte, error) {
	if at.start >= s.written {
		return append(buffer[:0], s.tail[at.start-s.written:][:at.length]...), nil
	}
	buffer = slices.Grow(buffer[:0], at.length)[:at.length]
	_, err := s.file.ReadAt(buffer, at.start)
	return buffer, err
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	defer os.Remove(s.file.Name())
	return s.file.Close()
}
