package audit

import (
	"bytes"
	"testing"
)

func TestASpoolGivesBackWhatOutgrewMemory(t *testing.T) {
	var s spool
	text := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, spoolBytes/7+i) }
	var starts []int64
	for i := range 20 {
		start, _ := s.add(text(i), nil)
		starts = append(starts, start)
	}
	for i, start := range starts {
		if got, err := s.read(nil, start, uint32(len(text(i)))); err != nil || !bytes.Equal(got, text(i)) {
			t.Errorf("text %d: %d bytes, %v", i, len(got), err)
		}
	}
	if err := s.close(); err != nil || s.err != nil || s.written == 0 {
		t.Errorf("%d bytes went to the file: %v, %v", s.written, s.err, err)
	}
}
