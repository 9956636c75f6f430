// Package jsonl splits a file into JSON values and says on which line each one
// starts. Every file reader goes through it, so that all of them take the same
// spellings: JSON Lines, indented objects one after another, or one array, in
// UTF-8 or, with a byte order mark, UTF-16.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxValueBytes bounds one line. Runtimes record whole command outputs.
const MaxValueBytes = 256 << 20

// ErrCutOff means that the file ends inside its last value, as it does after a
// crash. Everything before that value has been read.
var ErrCutOff = errors.New("the last line is cut off")

// Lenient are the options to read other programs' JSON with.
var Lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// Value is one JSON value. JSON is valid until the iteration moves on. A line
// of JSON Lines is not checked here: whoever decodes it does that in one pass.
type Value struct {
	JSON []byte
	Line int
}

// LineError is a fault at one line of a file.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Values yields the values of r in order, and stops after the first error.
func Values(r io.Reader) iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		text := bufio.NewReader(Text(r))
		if spansLines(text) {
			streamed(text, yield)
		} else {
			lines(text, yield)
		}
	}
}

// Text returns r as UTF-8, whichever byte order mark it begins with.
func Text(r io.Reader) io.Reader {
	// The transformer asks for only 4 KiB at a time.
	return transform.NewReader(bufio.NewReaderSize(r, 32<<10), unicode.BOMOverride(transform.Nop))
}

// spansLines reports whether the file opens an array or an indented object.
func spansLines(r *bufio.Reader) bool {
	head, _ := r.Peek(512) // A failed read comes back on the next one.
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	first = bytes.TrimSpace(first)
	return bytes.HasPrefix(first, []byte("[")) || string(first) == "{"
}

func lines(r io.Reader, yield func(Value, error) bool) {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 16<<10), MaxValueBytes)
	last := false
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		last = advance > 0 && len(bytes.TrimSpace(data[advance:])) == 0
		if last && !atEOF && !complete(line) {
			return 0, nil, nil // Only what follows can tell a cut line from a broken one.
		}
		return advance, line, err
	})
	n := 0
	for scanner.Scan() {
		n++
		line := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF")))
		switch {
		case len(line) == 0:
		case last && !complete(line):
			yield(Value{}, &LineError{n, ErrCutOff})
			return
		case !yield(Value{line, n}, nil):
			return
		}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		yield(Value{}, &LineError{n + 1, fmt.Errorf("the line is longer than %d MiB", MaxValueBytes>>20)})
	} else if err != nil {
		yield(Value{}, err)
	}
}

// complete reports whether line is anything but the start of a longer value.
func complete(line []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(line), Lenient...).ReadValue()
	return !errors.Is(err, io.ErrUnexpectedEOF)
}

func streamed(r io.Reader, yield func(Value, error) bool) {
	counter := &lineCounter{r: r}
	dec := jsontext.NewDecoder(counter, Lenient...)
	for {
		var value jsontext.Value
		var err error
		if kind := dec.PeekKind(); kind == ']' || kind == '[' && dec.StackDepth() == 0 {
			_, err = dec.ReadToken()
		} else {
			value, err = dec.ReadValue()
		}
		syntax, broken := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case broken && errors.Is(err, io.ErrUnexpectedEOF):
			yield(Value{}, &LineError{counter.lineAt(syntax.ByteOffset), ErrCutOff})
		case broken:
			yield(Value{}, &LineError{counter.lineAt(syntax.ByteOffset), fmt.Errorf("not valid JSON: %w", syntax.Err)})
		case errors.Is(err, io.EOF):
		case err != nil:
			yield(Value{}, err)
		case value == nil || yield(Value{value, counter.lineAt(dec.InputOffset() - int64(len(value)))}, nil):
			continue
		}
		return
	}
}

// lineCounter turns rising byte offsets into line numbers.
type lineCounter struct {
	r      io.Reader
	read   int64
	ends   []int64 // offsets of the line ends not yet passed
	passed int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	for i, b := range p[:n] {
		if b == '\n' {
			c.ends = append(c.ends, c.read+int64(i))
		}
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) lineAt(offset int64) int {
	for len(c.ends) > 0 && c.ends[0] < offset {
		c.ends = c.ends[1:]
		c.passed++
	}
	return c.passed + 1
}
