// Package native reads Turnkeeper's own events, and exports of its log.
package native

import (
	"runtime"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// Format is the name of the format.
const Format source.Format = "native"

// Recognizes is lenient, so that a log whose first event is wrong gets an error
// about that event, and is not passed over as some other file.
func Recognizes(first []byte) bool {
	var head struct {
		Type    jsontext.Value `json:"type,case:ignore"`
		Session jsontext.Value `json:"session,case:ignore"`
		Turn    jsontext.Value `json:"turn,case:ignore"`
	}
	if events.Unmarshal(first, &head) != nil {
		return false
	}
	return head.Session != nil && head.Turn != nil || string(head.Type) == `"`+string(events.TurnStarted)+`"` && (head.Session != nil || head.Turn != nil)
}

// WhyNot says what keeps a line from being an event.
func WhyNot(first jsonl.Value) error {
	if _, err := new(events.Decoder).Record(first.JSON); err != nil {
		return err
	}
	return events.ErrInvalidEvent
}

// batchBytes is how much of a file one goroutine decodes at a time.
const batchBytes = 128 << 10

// batch is a run of lines that is decoded while earlier ones are consumed.
type batch struct {
	text    []byte
	ends    []int // where each value ends in text
	numbers []int

	decoded  sync.WaitGroup
	decoder  events.Decoder
	borrow   bool
	events   []events.Event // what records point into
	records  []events.Record
	warnings []string
	// err follows the records: that of a line, or that of the file.
	err error
}

// Read decodes on every core, since decoding costs more than deciding.
func Read(lines source.Lines, _ string, o source.Options) source.Records {
	return func(yield func(events.Record, error) bool) {
		var ahead []*batch
		defer func() {
			for _, b := range ahead {
				b.decoded.Wait()
			}
		}()
		// take yields the oldest batch, and returns it for reuse unless it was the last.
		take := func() *batch {
			b := ahead[0]
			ahead = ahead[1:]
			b.decoded.Wait()
			for _, warning := range b.warnings {
				o.Warn(warning)
			}
			return b.drain(yield)
		}

		b := &batch{borrow: o.Borrow}
		for line, err := range lines {
			if err != nil {
				b.err = err
				break
			}
			b.add(line)
			if len(b.text) < batchBytes {
				continue
			}
			b.decoded.Go(b.decode)
			ahead = append(ahead, b)
			if len(ahead) <= 2*runtime.GOMAXPROCS(0) {
				b = &batch{borrow: o.Borrow}
				continue
			}
			b = take()
			if b == nil {
				return
			}
		}
		b.decode()
		ahead = append(ahead, b)
		for len(ahead) > 0 {
			if take() == nil {
				return
			}
		}
	}
}

func (b *batch) add(line jsonl.Value) {
	b.text = append(b.text, line.JSON...)
	b.ends, b.numbers = append(b.ends, len(b.text)), append(b.numbers, line.Line)
}

func (b *batch) decode() {
	if !b.borrow || len(b.events) < len(b.ends) {
		b.events = make([]events.Event, len(b.ends))
	}
	start := 0
	for i, end := range b.ends {
		r, err := b.decoder.RecordInto(b.text[start:end], &b.events[i])
		if err != nil {
			b.err = &jsonl.LineError{Line: b.numbers[i], Err: err}
			break
		}
		b.records, start = append(b.records, r), end
	}
	b.warnings = b.decoder.Warnings()
}

// drain yields the batch and empties it. It returns nil if reading is to stop.
func (b *batch) drain(yield func(events.Record, error) bool) *batch {
	for _, r := range b.records {
		if !yield(r, nil) {
			return nil
		}
	}
	if b.err != nil {
		yield(events.Record{}, b.err)
		return nil
	}
	b.text, b.ends, b.numbers, b.records = b.text[:0], b.ends[:0], b.numbers[:0], b.records[:0]
	return b
}
