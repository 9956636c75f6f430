package openclaw

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/logfile/source"
)

// errStopped ends a read whose consumer wants no more.
var errStopped = errors.New("stopped")

// maxUnknownRoles is how many unknown roles of a file are named.
const maxUnknownRoles = 8

// turnsAhead is how many turns the reading of a file may be ahead of their use.
const turnsAhead = 128

// output takes the requests of one file as they end, and gathers its warnings.
type output struct {
	source.Options
	send func([]events.Event) bool

	turns        int
	doubts       map[doubt]int
	unknownRoles []string
}

// records reads in a goroutine, since decoding a turn takes about as long as
// settling it. Warnings are given in the caller's goroutine, once the read is over.
func records(o source.Options, read func(*output) error) source.Records {
	return func(yield func(events.Record, error) bool) {
		var warnings []string
		var fault error
		turns, stopped := make(chan []events.Event, turnsAhead), make(chan struct{})
		out := &output{Options: o, doubts: map[doubt]int{}}
		out.Warn = func(message string) { warnings = append(warnings, message) }
		out.send = func(turn []events.Event) bool {
			select {
			case turns <- turn:
				return true
			case <-stopped:
				return false
			}
		}
		var reader sync.WaitGroup
		defer reader.Wait()
		defer close(stopped)
		reader.Go(func() {
			defer close(turns)
			fault = out.finish(read(out))
		})

		for turn := range turns {
			for i := range turn {
				if !yield(events.Record{Event: &turn[i]}, nil) {
					return
				}
			}
		}
		for _, warning := range warnings {
			o.Warn(warning)
		}
		if fault != nil {
			yield(events.Record{}, fault)
		}
	}
}

func (out *output) put(q *request) error {
	list, d := translate(q, out.Mode, out.Chat)
	out.turns++
	if d != noDoubt {
		out.doubts[d]++
		list[0].Meta = events.Provenance{Caveat: d.sentence("another verdict.")}.Meta()
	}
	if !out.send(list) {
		return errStopped
	}
	return nil
}

// finish gives the last warnings, and returns the file's fault if it has one.
func (out *output) finish(fault error) error {
	out.reportDoubts()
	if fault != nil || out.turns > 0 {
		return fault
	}
	if len(out.unknownRoles) > 0 {
		return source.ErrNoTurn
	}
	out.Warn("no OpenClaw run in it has a model response yet")
	return nil
}

func (out *output) unknownRole(role string) {
	if role = clipID(role); len(out.unknownRoles) < maxUnknownRoles && !slices.Contains(out.unknownRoles, role) {
		out.unknownRoles = append(out.unknownRoles, role)
		out.Warn(fmt.Sprintf("messages with the unknown role %q were passed over, so a verdict may be wrong", role))
	}
}

// doubt is something that a source leaves unsaid, and that a verdict depends on.
type doubt struct{ unsaid, assumed, otherwise string }

var (
	noDoubt      doubt
	modeDoubt    = doubt{"the reply mode", "automatic", "--mode tool_only"}
	chatDoubt    = doubt{"the kind of chat", "direct", "--chat group"}
	mentionDoubt = doubt{"whether a group message with no @ was for the bot", "no", "a mention by name"}
)

func (d doubt) sentence(verdict string) string {
	return fmt.Sprintf("OpenClaw did not record %s, so %s was assumed; %s gives %s", d.unsaid, d.assumed, d.otherwise, verdict)
}

func (out *output) reportDoubts() {
	for _, d := range []doubt{modeDoubt, chatDoubt, mentionDoubt} {
		if n := out.doubts[d]; n == 1 {
			out.Warn(d.sentence("1 turn another verdict"))
		} else if n > 1 {
			out.Warn(d.sentence(fmt.Sprintf("%d turns another verdict", n)))
		}
	}
}
