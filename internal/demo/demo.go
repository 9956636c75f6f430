// Package demo plays the two incidents that Turnkeeper exists for against the
// real service, with a scripted model and chat.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/server"
)

// Incident is one script, played by a runtime on its own and by one that follows
// Turnkeeper's decisions.
type Incident struct {
	Name string `json:"name"`
	// Request is the user's message, and Story what the model does about it.
	Request string `json:"request"`
	Story   string `json:"story"`
	// Fault is what the runtime does wrong on its own.
	Fault   string `json:"fault"`
	Without Take   `json:"without"`
	With    Take   `json:"with"`

	script []Reply
}

// Take is one playing of an incident.
type Take struct {
	Tally
	Turn events.Turn     `json:"turn"`
	Log  []events.Record `json:"-"`

	script []Reply
}

func incidents() []Incident {
	return []Incident{{
		Name:    "double-post",
		Request: "Start the nightly report.",
		Story:   "The model starts the job, says so in a progress message, and has nothing to add.",
		Fault:   "The runtime sees no final answer and calls the model again, which can only repeat itself.",
		script: []Reply{
			Run("exec"), Progress("The report is running."), Empty, Closing("Still running: I started the report."),
		},
	}, {
		Name:    "silence",
		Request: "How many rows are in the report?",
		Story:   "The model says that it is on it, and means to do the work and answer next.",
		Fault:   "The runtime takes that first message for the reply and ends the run. No answer ever comes.",
		script:  []Reply{Unmarked("Looking into it."), Run("exec"), Final("The report has 42 rows.")},
	}}
}

// Play starts a service in a temporary folder, plays each incident
// both ways over NATS, and leaves nothing behind.
func Play(ctx context.Context) (played []Incident, err error) {
	dir, err := os.MkdirTemp("", "turnkeeper-demo-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	s, err := server.Start(ctx, server.Config{Dir: dir})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close(context.WithoutCancel(ctx))) }()
	conn, err := s.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	guided := func(ctx context.Context, c *client.Client, key events.Key, w *World) error {
		return Guided(ctx, c, key, w, func(events.Decision) {})
	}
	played = incidents()
	for i := range played {
		in := &played[i]
		if in.Without, err = in.play(ctx, conn, "without", unguided); err == nil {
			in.With, err = in.play(ctx, conn, "with", guided)
		}
		if err != nil {
			return nil, fmt.Errorf("play %s: %w", in.Name, err)
		}
	}
	return played, nil
}

type runtime func(context.Context, *client.Client, events.Key, *World) error

func (in *Incident) play(ctx context.Context, conn *nats.Conn, name string, run runtime) (take Take, err error) {
	// A slow machine must not change the story by letting a claim time out.
	c := client.New(conn, client.Options{Runtime: name + "-turnkeeper", ClaimTimeout: time.Minute})
	defer func() { err = errors.Join(err, c.Close(ctx)) }()
	key, world := events.Key{Session: name, Turn: in.Name}, &World{Script: in.script}
	if err := run(ctx, c, key, world); err != nil {
		return take, err
	}
	for record, err := range c.Log(ctx, key) {
		if err != nil {
			return take, err
		}
		take.Log = append(take.Log, record)
	}
	take.Tally, take.script = world.Tally(), in.script
	take.Turn, err = c.Get(ctx, key)
	return take, err
}
