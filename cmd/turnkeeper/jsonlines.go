package main

import (
	"bufio"
	"io"
	"iter"

	"github.com/turnkeeper/turnkeeper/events"
)

// printJSONLines writes one JSON value a line.
func printJSONLines[T any](w io.Writer, values iter.Seq[T]) error {
	out := bufio.NewWriterSize(w, 16<<10)
	var line []byte
	held := new(T) // so that each value need not move to the heap
	for *held = range values {
		var err error
		if line, err = events.Append(line[:0], held); err != nil {
			return err
		}
		line = append(line, '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
