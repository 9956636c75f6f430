// Package jsonl splits a file into JSON values and says on which line each one
// starts. Every file reader goes through it, so that all of them take the same
// spellings: JSON Lines, indented objects one after another, or one array, in
// UTF-8 or UTF-16, with any line ends, plain or compressed.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxValueBytes bounds one line. Runtimes record whole command outputs.
const MaxValueBytes = 256 << 20

// ErrCutOff means that the file ends inside its last value, as it does after a
// crash. Everything before that value has been read.
var ErrCutOff = errors.New("the last line is cut off")

var errTooLong = fmt.Errorf("the line is longer than %d MiB", MaxValueBytes>>20)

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

// readers are reused, since most files are smaller than their buffer.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// Values yields the values of r in order, and stops after the first error.
func Values(r io.Reader) iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		text := readers.Get().(*bufio.Reader)
		text.Reset(&lineEnds{r: Text(r)})
		defer func() {
			text.Reset(nil)
			readers.Put(text)
		}()
		if spansLines(text) {
			streamed(text, yield)
		} else {
			lines(text, yield)
		}
	}
}

// IsObject reports whether a line is one whole JSON object.
func IsObject(line []byte) bool {
	value := jsontext.Value(line)
	return value.Kind() == '{' && value.IsValid(Lenient...)
}

// spansLines reports whether the file opens an array or an indented object.
func spansLines(r *bufio.Reader) bool {
	head, _ := r.Peek(512) // A failed read comes back on the next one.
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	first = bytes.TrimSpace(first)
	if rest, array := bytes.CutPrefix(first, []byte("[")); array {
		rest = bytes.TrimSpace(rest) // A program's own log line may begin with a bracket too.
		return len(rest) == 0 || rest[0] == '{' || rest[0] == ']'
	}
	return string(first) == "{"
}

func lines(r *bufio.Reader, yield func(Value, error) bool) {
	var long []byte
	// cut is an incomplete line. Only what follows tells a cut line from a broken one.
	var cut Value
	for n := 1; ; n++ {
		line, err := readLine(r, &long)
		if errors.Is(err, errTooLong) {
			err = &LineError{n, err}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			yield(Value{}, err)
			return
		}
		// A crash can leave a run of zero bytes, and joining files a byte order mark.
		line = bytes.TrimSpace(bytes.TrimPrefix(bytes.TrimLeft(line, "\x00 "), []byte("\uFEFF")))
		if len(line) > 0 {
			if cut.JSON != nil && !yield(cut, nil) {
				return
			}
			cut = Value{}
			if mayBeLast(r) && !complete(line) {
				cut = Value{bytes.Clone(line), n}
			} else if !yield(Value{line, n}, nil) {
				return
			}
		}
		if err != nil {
			break
		}
	}
	if cut.JSON != nil {
		yield(Value{}, &LineError{cut.Line, ErrCutOff})
	}
}

// readLine returns the next line. One that outgrows r's buffer is gathered in long.
func readLine(r *bufio.Reader, long *[]byte) ([]byte, error) {
	part, err := r.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, err
	}
	*long = append((*long)[:0], part...)
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = r.ReadSlice('\n')
		if len(*long)+len(part) > MaxValueBytes {
			return nil, errTooLong
		}
		if cap(*long)-len(*long) < len(part) {
			*long = slices.Grow(*long, len(*long)) // Append alone grows by a quarter, and leaves more garbage.
		}
		*long = append(*long, part...)
	}
	return *long, err
}

// mayBeLast reports whether nothing but space is known to follow. It does not read.
func mayBeLast(r *bufio.Reader) bool {
	rest, _ := r.Peek(r.Buffered())
	return len(bytes.TrimSpace(rest)) == 0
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
