package jsonl_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
)

func read(r io.Reader) (got string, err error) {
	for v, err := range jsonl.Values(r) {
		if err != nil {
			return got, err
		}
		got += fmt.Sprintf("%d:%s ", v.Line, strings.Join(strings.Fields(string(v.JSON)), ""))
	}
	return got, nil
}

func TestEverySpellingGivesTheSameValues(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"a\":\"é\"}\r\n{\"b\":2}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"{\"a\":\"é\"}\n{\"b\":2}":                      `1:{"a":"é"} 2:{"b":2} `,
		"\uFEFF\r\n{\"a\":\"é\"}\r\n \r\n{\"b\":2}\n\n": `2:{"a":"é"} 4:{"b":2} `,
		utf16:                              `1:{"a":"é"} 2:{"b":2} `,
		"[{\"a\":\"é\"},\n\n {\"b\":2}]":   `1:{"a":"é"} 3:{"b":2} `,
		"{\n \"a\": \"é\"\n}\n{\"b\":2}\n": `1:{"a":"é"} 4:{"b":2} `,
	} {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := read(r); err != nil || got != want {
				t.Errorf("%q gives %s, %v", text, got, err)
			}
		}
	}
}

func TestOnlyTheLastLineCanBeCutOff(t *testing.T) {
	for _, text := range []string{"{\"a\":1}\n{\"b\":\"hal", "{\"a\":1}\n{\"b\":\n\n", "[{\"a\":1},\n{\"b\":"} {
		got, err := read(iotest.OneByteReader(strings.NewReader(text)))
		if got != `1:{"a":1} ` || !errors.Is(err, jsonl.ErrCutOff) || !strings.HasPrefix(err.Error(), "line 2") {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
	// A broken line in the middle is for its decoder to refuse.
	if got, err := read(iotest.OneByteReader(strings.NewReader("{\"b\":\n{\"a\":1}\n"))); err != nil || got != `1:{"b": 2:{"a":1} ` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestABrokenArrayNamesItsLine(t *testing.T) {
	if _, err := read(strings.NewReader("[\n{\"a\":1},\n{a:2}\n]")); err == nil || !strings.HasPrefix(err.Error(), "line 3: not valid JSON") {
		t.Errorf("got %v", err)
	}
}
