package client

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/silence"
)

// Run is one attempt, as an [Agent] sees it. Call [Run.Next] before each model
// call, [Run.Responded] after it, and [Run.Tool] or [Run.Send] for each call that
// the model made, side by side if need be.
type Run struct {
	// ID names the attempt.
	ID      string
	Purpose events.Purpose
	// Input is the message that the turn answers. A worker that has taken the
	// turn over from another has all of it but the Text.
	Input Input
	// Decision is what asked for the run. It is zero on the main attempt.
	Decision events.Decision
	// Instruction is what to tell the model first, if anything: why it is called
	// again, what the user has been told, and which work's result is in question.
	Instruction string
	// Tools is false if the model must be offered none.
	Tools bool

	bot     *Bot
	attempt *Attempt
	draft   draft
	// unlogged is true if the turn was dropped, so that no decision will come.
	unlogged bool
	// ended is closed once the run has nothing more to report.
	ended chan struct{}

	mu       sync.Mutex
	closing  string   // the answer text of the latest response, if it made no calls
	sent     []string // texts that the user has
	answered bool     // a final is out, or is the service's to finish
	steers   []Input
	onSteer  func(Input)
	over     bool // the agent has returned
}

func (b *Bot) newRun(a *Attempt, in Input, d events.Decision) *Run {
	return &Run{
		ID: a.ID, Purpose: a.Purpose, Input: in, Decision: d, Instruction: instruction(&d), Tools: a.Purpose != events.PurposeFinalizer,
		bot: b, attempt: a, ended: make(chan struct{}), sent: slices.Clone(d.Sent),
		draft: draft{bot: b, turn: a.turn, to: Place{in.Session, in.Address}, message: standing{d.Replaces, d.Receipt}},
	}
}

// Next is [Attempt.Next].
func (r *Run) Next() bool {
	if !r.attempt.Next() {
		return false
	}
	r.setClosing("")
	r.draft.restart()
	return true
}

// Responded is [Attempt.Responded].
func (r *Run) Responded(response Response) {
	if response.Calls == 0 && response.Stop != events.StopError {
		r.setClosing(response.Text)
	}
	r.attempt.Responded(response)
}

// Tool is [Attempt.Tool].
func (r *Run) Tool(name string, effect events.Effect, run func(context.Context) error) error {
	return r.attempt.Tool(name, effect, run)
}

// Report is for any other event of the turn, such as a wait or a tool that goes on
// in the background. Set its Attempt to r.ID if its type names one. It also takes
// the responses of an agent that does not call Next and Responded.
func (r *Run) Report(e events.Event) {
	switch {
	case e.Type == events.ResponseStarted:
		r.setClosing("")
		r.draft.restart()
	case e.Type == events.ResponseEnded && e.Stop != events.StopToolUse && e.Stop != events.StopError:
		r.setClosing(e.Text)
	case e.Type == events.InputConsumed:
		r.mu.Lock()
		r.answered, r.sent = false, nil
		r.mu.Unlock()
	}
	r.attempt.turn.Report(e)
}

func (r *Run) setClosing(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closing = text
}

// Stream adds answer text to the draft, and returns at once. It shows nothing
// if the chat cannot edit and delete, or the text may not be for the user.
func (r *Run) Stream(delta string) {
	r.attempt.Active()
	mayStaySilent := r.Input.Optional || r.Purpose == events.PurposeFollowUp
	if r.bot.opts.Chat.hasDrafts() && r.closingIsReply() && !mayStaySilent && r.attempt.ctx.Err() == nil {
		r.draft.write(delta)
	}
}

func (r *Run) closingIsReply() bool { return r.Input.Mode != events.ModeToolOnly || !r.Tools }

// Send is the message tool. Pass on the model's final flag, or nil if it gave
// none. It returns false and no error if the user is not to get the text.
func (r *Run) Send(text string, final *bool) (sent bool, err error) {
	ctx, attempt := r.attempt.ctx, r.ID
	r.mu.Lock()
	if r.over { // Work can outlive its attempt. What it sends is judged as the runtime's own.
		ctx, attempt = r.bot.client.ctx, ""
	}
	r.mu.Unlock()

	text = silence.Visible(text, false)
	if text == "" { // There is nothing to post, but it is one of the response's calls.
		return false, r.Tool("message", events.EffectHousekeeping, func(context.Context) error { return nil })
	}
	return r.send(ctx, attempt, Message{Text: text, Final: final})
}

func (r *Run) send(ctx context.Context, attempt string, m Message) (bool, error) {
	isFinal := m.Final != nil && *m.Final
	var draft standing
	if isFinal || m.Kind == events.KindNotice {
		draft = r.draft.take()
	}
	out := r.bot.outgoing(r.draft.to, m, draft)
	out.attempt = attempt
	sent, err := r.attempt.turn.send(ctx, out)

	failure, proven := errors.AsType[*notSentError](err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answered = r.answered || isFinal && (!proven || failure.retryable)
	if sent {
		r.sent = append(r.sent, m.Text)
	}
	return sent, err
}

// Inputs takes the steers that have come since it was last called. Call it just
// before [Run.Next], and give them to the model.
func (r *Run) Inputs() []Input {
	r.mu.Lock()
	steers := r.steers
	r.steers = nil
	r.mu.Unlock()
	for _, in := range steers {
		r.Report(events.Event{Type: events.InputConsumed, Input: in.ID})
	}
	return steers
}

// OnSteer is in place of [Run.Inputs], for an agent that can take a steer in the
// middle of a response. It calls pass for each, which must not block or use r. The
// agent reports input.consumed when the model has it.
func (r *Run) OnSteer(pass func(Input)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, in := range r.steers {
		pass(in)
	}
	r.steers, r.onSteer = nil, pass
}

// join adds a steer to the run. It returns "" if the run cannot take it.
func (r *Run) join(in Input) Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over || r.unlogged || !r.Tools || r.attempt.ctx.Err() != nil || in.Address != r.Input.Address {
		return ""
	}
	seen, _ := r.bot.inputs.ContainsOrAdd(in.key(), in)
	if seen {
		return Duplicate
	}
	r.attempt.turn.Report(events.Event{Type: events.InputAdded, Input: in.ID, Address: in.Address})
	if r.onSteer != nil {
		r.onSteer(in)
	} else {
		r.steers = append(r.steers, in)
	}
	return Steered
}

// perform runs the agent, and ends the attempt. Without the service it answers
// by itself, before that end if it can, so that the log never asks for the reply.
func (r *Run) perform() {
	c, turn := r.bot.client, r.attempt.turn
	defer context.AfterFunc(c.ctx, func() { r.attempt.stop(ErrClosed) })()
	err := r.callAgent()
	r.mu.Lock()
	r.over = true
	r.mu.Unlock()
	r.draft.halt()

	if r.unlogged || !turn.caughtUp(c.ctx) {
		r.answerAlone(r.attempt.ctx, err)
		r.attempt.End(err)
		return
	}
	stopped := r.attempt.ctx.Err() != nil
	r.attempt.End(err)
	if !stopped && !turn.caughtUp(c.ctx) {
		r.answerAlone(c.ctx, err)
	}
}

func (r *Run) callAgent() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the agent panicked: %v", cause)
			r.bot.client.opts.OnError(fmt.Errorf("%w\n%s", err, debug.Stack()))
		}
	}()
	if r.attempt.ctx.Err() != nil {
		return nil
	}
	return r.bot.opts.Agent(r.attempt.ctx, r)
}

// answerAlone does what a bot without Turnkeeper would: it sends the closing text,
// or a notice if the run failed. All else waits for the service.
func (r *Run) answerAlone(ctx context.Context, failure error) {
	r.mu.Lock()
	text := silence.Visible(r.closing, r.Input.Optional)
	told := slices.ContainsFunc(r.sent, func(sent string) bool { return strings.TrimSpace(sent) == strings.TrimSpace(text) })
	done := r.answered || ctx.Err() != nil
	r.mu.Unlock()

	var err error
	switch {
	case !done && text != "" && r.closingIsReply() && !told:
		_, err = r.send(ctx, "", Message{Text: text, Final: new(true)})
	case !done && failure != nil && !told && !r.Input.Optional && r.Purpose != events.PurposeFollowUp:
		_, err = r.send(ctx, "", Message{Text: r.bot.opts.Notice, Kind: events.KindNotice})
	default:
		err = r.bot.retract(r.bot.client.ctx, r.attempt.turn, r.draft.to, "", r.draft.take())
	}
	if err != nil {
		r.bot.client.opts.OnError(fmt.Errorf("end turn %q in session %q without the service: %w", r.Input.ID, r.Input.Session, err))
	}
}
