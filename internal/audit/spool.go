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

// add keeps a text, or the error of making it, and returns where the text is.
func (s *spool) add(text []byte, err error) (start int64, length uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.err == nil && len(s.tail)+len(text) > spoolBytes {
		err = s.spill()
	}
	s.err = cmp.Or(s.err, err)
	if s.err != nil {
		return 0, 0
	}
	start = s.written + int64(len(s.tail))
	s.tail = append(s.tail, text...)
	return start, uint32(len(text))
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
func (s *spool) read(buffer []byte, start int64, length uint32) ([]byte, error) {
	if start >= s.written {
		return append(buffer[:0], s.tail[start-s.written:][:length]...), nil
	}
	buffer = slices.Grow(buffer[:0], int(length))[:length]
	_, err := s.file.ReadAt(buffer, start)
	return buffer, err
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	defer os.Remove(s.file.Name())
	return s.file.Close()
}
