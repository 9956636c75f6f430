package main

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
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

// printJSON writes a value as one line.
func printJSON(w io.Writer, v any) error {
	line, err := events.Marshal(v)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func printDecision(w io.Writer, style terminal.Style, d *events.Decision) {
	printLine(w, style, d.Time, d.Key(), "=> "+style.Decision(d)+"  "+terminal.Safe(d.Explanation))
}

// printLine writes one record of a live log.
func printLine(w io.Writer, style terminal.Style, at time.Time, key events.Key, text string) {
	where := at.UTC().Format("15:04:05.000Z") + "  " + terminal.Safe(key.Session+" "+key.Turn)
	fmt.Fprintf(w, "%s  %s\n", style.Faint(where), strings.TrimRight(text, " "))
}

func warn(cmd *cli.Command, message string) {
	fmt.Fprintln(cmd.Root().ErrWriter, "warning:", terminal.Safe(message))
}
