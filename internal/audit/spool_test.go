package audit

import (
	"bytes"
	"testing"
)

func TestASpoolGivesBackWhatOutgrewMemory(t *testing.T) {
	var s spool
	text := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, spoolBytes/7+i) }
	var spans []span
	for i := range 20 {
		spans = append(spans, s.add(text(i), nil))
	}
	for i, at := range spans {
		if got, err := s.read(nil, at); err != nil || !bytes.Equal(got, text(i)) {
			t.Errorf("text %d: %d bytes, %v", i, len(got), err)
		}
	}
	if err := s.close(); err != nil || s.err != nil || s.written == 0 {
		t.Errorf("%d bytes went to the file: %v, %v", s.written, s.err, err)
	}
}
