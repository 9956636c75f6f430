package client

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
)

// Message describes a send. The zero Kind and To mean text to the source.
type Message struct {
	Text string
	// Final is true for an answer, false for progress and nil if the model did not say.
	Final *bool
	Kind  events.Kind
	To    events.To
	// Address is the thread that it goes to, if the turn names one.
	Address string
	// Limit is the chat's longest message. A longer text goes out in parts; see [Cut].
	Limit int
}

// Post puts a text in the chat, and returns the chat's id for it, if any. An
// error means that nobody knows whether it arrived, unless it is from [NotSent]
// or [RetryAfter].
type Post func(ctx context.Context, text string) (receipt string, err error)

// NotSent marks a [Post] error as proof that nothing reached the chat. The
// service may then ask for the send again, if retryable is true.
func NotSent(err error, retryable bool) error { return &notSentError{error: err, retryable: retryable} }

// RetryAfter is a retryable [NotSent] for a chat that says how long to wait.
func RetryAfter(err error, wait time.Duration) error { return &notSentError{err, true, max(wait, 0)} }

type notSentError struct {
	error
	retryable bool
	wait      time.Duration
}

func (e *notSentError) Unwrap() error { return e.error }

// Send makes a send of the runtime's own: it claims it with [Client.Claim],
// calls post unless it is suppressed, and reports the result. It returns whether
// the message went out, and post's error.
func (t *Turn) Send(ctx context.Context, m Message, post Post) (sent bool, err error) {
	return t.send(ctx, &outgoing{Message: m, post: post})
}

// CarryOut makes the send that a deliver, a fallback or a status asks for. Of m
// it needs only the Limit, and the Text of a notice or a status line. It waits
// for its claim, and returns [ErrStale] if that is refused.
func (t *Turn) CarryOut(ctx context.Context, d events.Decision, m Message, post Post) error {
	return t.carryOut(ctx, &d, &outgoing{Message: m, post: post})
}

// Deliver is [Turn.CarryOut] for a deliver whose text needs no cutting.
func (t *Turn) Deliver(ctx context.Context, d events.Decision, post Post) error {
	d.Kind = events.Deliver
	return t.CarryOut(ctx, d, Message{}, post)
}

// Fallback is [Turn.CarryOut] for a fallback, in the handler of that decision.
func (t *Turn) Fallback(ctx context.Context, notice string, post Post) error {
	d := events.Decision{Kind: events.Fallback}
	if t.fallback != nil {
		d = *t.fallback
	}
	return t.CarryOut(ctx, d, Message{Text: notice}, post)
}

// outgoing is a message on its way to the chat.
type outgoing struct {
	Message
	post    Post
	attempt string
	// decision is what it carries out, if anything.
	decision *events.Decision
	// mayGoAhead is true if that needs no verdict, should none come in time.
	mayGoAhead bool
	// replaces is the draft that its first part takes over, by way of finishDraft.
	replaces    string
	finishDraft Post
}

func (t *Turn) carryOut(ctx context.Context, d *events.Decision, out *outgoing) error {
	out.decision, out.Address = d, d.Address
	switch d.Kind {
	case events.Deliver:
		out.Text, out.Final = d.Text, new(true)
	case events.Fallback:
		out.Kind = events.KindNotice
	case events.StatusLine:
		out.Final = new(false)
	default:
		return errors.New("a " + string(d.Kind) + " decision asks for no send")
	}
	sent, err := t.send(ctx, out)
	if !sent && err == nil {
		return ErrStale
	}
	return err
}

// send claims and posts each part in turn. It never tries one again: after a
// failure it tells the service what is left, and that asks for it when it is time.
func (t *Turn) send(ctx context.Context, out *outgoing) (sent bool, err error) {
	parts := Cut(out.Text, out.Limit)
	for i, text := range parts {
		claim := t.claimOf(out, parts, i)
		var verdict Verdict
		// One granted part makes the decision this worker's.
		if out.decision != nil && !out.mayGoAhead && !sent {
			verdict, err = t.client.ClaimDecision(ctx, claim)
		} else {
			verdict = t.client.Claim(ctx, claim)
		}
		if !verdict.Granted {
			if verdict.Refusal != nil && verdict.Refusal.Reason == events.ReasonAlreadySent {
				continue
			}
			return sent, err
		}

		post := out.post
		if claim.Replaces != "" {
			post = out.finishDraft
		}
		result, err := makePost(ctx, &claim, text, post)
		if err == nil {
			t.Report(result)
			sent = true
			continue
		}
		// Together, so that the service never sees the failure without the rest.
		results := []events.Event{t.stamp(result)}
		for rest := i + 1; rest < len(parts); rest++ {
			results = append(results, unsent(t.claimOf(out, parts, rest), &result))
		}
		t.client.Report(results...)
		return false, err
	}
	return sent, nil
}

func (t *Turn) claimOf(out *outgoing, parts []string, i int) events.Event {
	claim := t.stamp(events.Event{
		Type: events.SendStarted, Attempt: out.attempt, Send: uuid.NewString(), Worker: t.client.Worker(),
		Text: events.Clip(parts[i], events.MaxTextBytes), Final: out.Final, Kind: out.Kind, To: out.To, Address: out.Address,
	})
	if out.Limit > 0 && len(parts) <= events.MaxParts {
		claim.Part, claim.Parts = i+1, len(parts)
	}
	if out.decision != nil {
		claim.Decision = out.decision.Number
	}
	if i == 0 {
		claim.Replaces = out.replaces
	}
	return claim
}

// makePost calls post, and returns the send.finished that tells what came of it.
func makePost(ctx context.Context, claim *events.Event, text string, post Post) (result events.Event, err error) {
	result = events.Event{Type: events.SendFinished, Attempt: claim.Attempt, Send: claim.Send, Status: events.StatusDelivered}
	if ctx.Err() != nil {
		err = NotSent(context.Cause(ctx), true)
	} else {
		result.Receipt, err = post(ctx, text)
	}
	if failure, proven := errors.AsType[*notSentError](err); proven {
		result.Status, result.Retryable, result.RetryAfter = events.StatusFailed, failure.retryable, failure.wait.Seconds()
	} else if err != nil {
		result.Status = events.StatusUnknown
	}
	result.Receipt = events.Clip(result.Receipt, events.MaxIDBytes)
	return result, err
}

// unsent turns the claim of a part that was never tried into its failure.
func unsent(part events.Event, cause *events.Event) events.Event {
	part.Type, part.Status, part.Worker, part.Decision = events.SendFinished, events.StatusFailed, "", 0
	part.Retryable, part.RetryAfter = cause.Retryable || cause.Status == events.StatusUnknown, cause.RetryAfter
	return part
}
