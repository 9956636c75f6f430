package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

// Bot runs an agent in a chat, and carries out every decision. It is safe for
// concurrent use.
type Bot struct {
	client *Client
	opts   BotOptions

	// inputs holds the messages that this worker has taken, and latest the last
	// turn that it started in each session.
	inputs *lru.Cache[events.Key, Input]
	latest *lru.Cache[string, events.Key]
	// shown holds the text of each draft that stands, by the id of its send.
	shown *lru.Cache[string, string]

	mu   sync.Mutex
	runs map[string][]*Run // by session, oldest first
}

// BotOptions configure a [Bot]. Chat.Post and Agent are required.
type BotOptions struct {
	// Runtime names the bot. Workers with the same name share its turns, so they
	// need a shared store of transcripts.
	Runtime string
	Chat    Chat
	Agent   Agent
	// Mode is that of inputs which name none. The default is automatic.
	Mode events.Mode
	// Notice is the apology for having no answer, and Status the line for a user
	// who has waited long. Both have defaults in English.
	Notice, Status string
	// EditEvery is the least time between two edits of a draft. The default is one second.
	EditEvery time.Duration
	// OnAlert gets the decisions that a person should know of. The default passes
	// them to Client.OnError.
	OnAlert func(events.Decision)
	// Around, if set, is called in place of carrying out each decision. It calls
	// carryOut, unless it leaves the decision to another worker.
	Around func(ctx context.Context, d events.Decision, carryOut func() error) error
	// Client configures the bot's client.
	Client Options
}

// Agent runs one attempt: the model loop, with its tools. Its ctx ends when the
// attempt is released or stopped. Wrap an error in [Retryable] if it may pass.
type Agent func(ctx context.Context, run *Run) error

// Input is a message to the bot.
type Input struct {
	// Session names the conversation. ID is the chat's id for the message, and
	// names its turn, which is how a redelivery is known.
	Session, ID string
	Text        string
	// Address is the thread or topic to answer in, if the chat has those.
	Address string
	// Optional marks an input that is owed no reply, such as a scheduled run or
	// another bot's message. Group marks one from a chat with several people.
	Optional, Group bool

	// The rest describe the turn and its attempts, and may be empty.
	Mode          events.Mode
	Model, Policy string
	Labels        map[string]string
}

func (in *Input) key() events.Key { return events.Key{Session: in.Session, Turn: in.ID} }

func (in *Input) check() error {
	if in.Session == "" || in.ID == "" || max(len(in.Session), len(in.ID), len(in.Address)) > events.MaxIDBytes {
		return events.Errorf(events.ErrInvalidEvent, "an input needs a Session and an ID; they and its Address may each have %d bytes", events.MaxIDBytes)
	}
	return nil
}

// Result says what a bot did with an input.
type Result string

// The values of Result.
const (
	Handled   Result = "handled"   // it got a turn, whose first attempt has ended
	Duplicate Result = "duplicate" // it has come before, so nothing was run
	Steered   Result = "steered"   // it joined a turn that is running
)

// NewBot returns a bot on conn, which is as for [New]. It starts at once on the
// decisions that are pending for its runtime.
func NewBot(conn *nats.Conn, opts BotOptions) (*Bot, error) {
	if opts.Chat.Post == nil || opts.Agent == nil {
		return nil, errors.New("a bot needs Chat.Post and Agent")
	}
	opts.Client.Runtime = cmp.Or(opts.Runtime, opts.Client.Runtime)
	opts.Notice = cmp.Or(opts.Notice, "Sorry, I could not finish that. Please try again.")
	opts.Status = cmp.Or(opts.Status, "I am still working on this.")
	opts.EditEvery = cmp.Or(opts.EditEvery, time.Second)
	b := &Bot{
		client: New(conn, opts.Client), opts: opts, runs: map[string][]*Run{},
		inputs: newCache[events.Key, Input](), latest: newCache[string, events.Key](), shown: newCache[string, string](),
	}
	b.client.ofBot = true
	if err := b.client.Handle(b.handlers()); err != nil {
		return nil, errors.Join(err, b.Close(context.Background()))
	}
	return b, nil
}

// Client returns the bot's client, for queries and for events of your own.
func (b *Bot) Client() *Client { return b.client }

// Close is [Client.Close]. It also waits for the runs under way.
func (b *Bot) Close(ctx context.Context) error { return b.client.Close(ctx) }

// Handle starts a turn for an input, and runs the agent. It returns when that
// first attempt has ended; the reply, or a further attempt, may still follow. If
// ctx ends first, the turn goes on. A failure of the agent is no error of
// Handle's: it gets another try or a notice.
func (b *Bot) Handle(ctx context.Context, in Input) (Result, error) {
	if err := in.check(); err != nil {
		return "", err
	}
	in.Mode = cmp.Or(in.Mode, b.opts.Mode)
	seen, _ := b.inputs.ContainsOrAdd(in.key(), in)
	if seen {
		return Duplicate, nil
	}
	select {
	case ended := <-b.startTurn(context.WithoutCancel(ctx), in):
		return ended.result, ended.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// handling is what became of an input.
type handling struct {
	result Result
	err    error
}

// startTurn queues the turn, its first attempt and any further events of the
// session for one request, and then runs the attempt in the background.
func (b *Bot) startTurn(ctx context.Context, in Input, further ...events.Event) <-chan handling {
	c, turn := b.client, b.client.Turn(in.key())
	start := turn.stamp(events.Event{
		Type: events.TurnStarted, Worker: c.Worker(), Address: in.Address, Mode: in.Mode, Policy: in.Policy, Labels: in.Labels,
	})
	if in.Optional {
		start.Expect = events.ExpectOptional
	}
	if in.Group {
		start.Chat = events.ChatGroup
	}
	run := b.newRun(turn.newAttempt(ctx, events.PurposeMain), in, events.Decision{})
	claim := run.attempt.started(in.Model, 0)
	claim.Input = in.ID // It runs the message from the top, and is no wake-up.
	w := c.expect(append([]events.Event{start, claim}, further...)...)
	b.latest.Add(in.Session, turn.Key)
	b.track(run)

	ended := make(chan handling, 1)
	open := c.spawn(func() {
		result, err := b.runIfGranted(run, &claim, w)
		b.untrack(run)
		ended <- handling{result, err}
	})
	if !open {
		run.attempt.release()
		b.untrack(run)
		ended <- handling{err: ErrClosed}
	}
	return ended
}

func (b *Bot) runIfGranted(run *Run, claim *events.Event, w *waiter) (Result, error) {
	c := b.client
	answer, err := c.collect(w, c.awaitAnswer(c.ctx, claim.Session, w.done))
	dropped, _ := errors.AsType[*DroppedError](err)
	switch {
	case errors.Is(err, ErrBufferFull):
		c.opts.OnError(dropped)
		run.mu.Lock()
		run.unlogged = true
		run.mu.Unlock()
	case dropped != nil:
		run.attempt.release()
		b.inputs.Remove(claim.Key())
		return "", fmt.Errorf("start the turn: %w", dropped.Err)
	case err == nil && !verdict(&answer, claim).Granted:
		run.attempt.End(context.Canceled)
		return Duplicate, nil
	}
	run.perform()
	return Handled, nil
}

// Steer adds an input to the turn that this worker is running in its session, for
// the agent to take with [Run.Inputs]. If the agent does not, the input gets a turn
// of its own afterwards. With no such turn, Steer is [Bot.Handle].
func (b *Bot) Steer(ctx context.Context, in Input) (Result, error) {
	if err := in.check(); err != nil {
		return "", err
	}
	in.Mode = cmp.Or(in.Mode, b.opts.Mode)
	for _, run := range b.running(in.Session) {
		result := run.join(in)
		if result != "" {
			return result, nil
		}
	}
	return b.Handle(ctx, in)
}

// running returns this worker's runs in a session, newest first.
func (b *Bot) running(session string) []*Run {
	b.mu.Lock()
	defer b.mu.Unlock()
	runs := slices.Clone(b.runs[session])
	slices.Reverse(runs)
	return runs
}

func (b *Bot) track(run *Run) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs[run.Input.Session] = append(b.runs[run.Input.Session], run)
}

func (b *Bot) untrack(run *Run) {
	b.mu.Lock()
	defer b.mu.Unlock()
	session := run.Input.Session
	b.runs[session] = slices.DeleteFunc(b.runs[session], func(other *Run) bool { return other == run })
	if len(b.runs[session]) == 0 {
		delete(b.runs, session)
	}
	close(run.ended)
}
