package client

import (
	"context"
	"errors"
	"slices"

	"github.com/turnkeeper/turnkeeper/events"
)

// Verdict is the answer to a claim.
type Verdict struct {
	// Granted is true if the runtime should go ahead.
	Granted bool
	// Unjudged is true if it should do so because the service gave no verdict.
	Unjudged bool
	// Refusal is the suppress or cancel that says why it should not.
	Refusal *events.Decision
}

// Claim asks whether to make a send, or start an attempt, that the runtime would
// anyway; e is its send.started or attempt.started. It is granted if there is no
// verdict by [Options.ClaimTimeout] or the end of ctx, and at once in a known
// outage. Report its end afterwards.
func (c *Client) Claim(ctx context.Context, e events.Event) Verdict {
	w := c.expect(e)
	answer, err := c.collect(w, c.awaitAnswer(ctx, e.Session, w.done))
	if err == nil {
		return verdict(&answer, &e)
	}
	if dropped, ok := errors.AsType[*DroppedError](err); ok {
		c.opts.OnError(dropped)
	}
	return Verdict{Granted: true, Unjudged: true}
}

// ClaimDecision asks whether this worker is the one to carry out a decision; e
// is a send.started or an attempt.started that names the decision. It waits for
// the verdict. If ctx ends first the claim may yet be granted, so it is reported
// as failed, and the service can decide again.
func (c *Client) ClaimDecision(ctx context.Context, e events.Event) (Verdict, error) {
	answer, err := c.Submit(ctx, e)
	if err == nil {
		return verdict(&answer, &e), nil
	}
	if _, dropped := errors.AsType[*DroppedError](err); !dropped {
		c.Report(abandoned(&e))
	}
	return Verdict{}, err
}

func abandoned(claim *events.Event) events.Event {
	e := events.Event{Session: claim.Session, Turn: claim.Turn, Attempt: claim.Attempt, Send: claim.Send, Retryable: true}
	if claim.Type == events.SendStarted {
		e.Type, e.Status = events.SendFinished, events.StatusFailed
	} else {
		e.Type, e.Status, e.Error = events.AttemptEnded, events.StatusError, "the worker gave up waiting for its claim"
	}
	return e
}

// verdict looks for a refusal first: a granted id alone could be that of another
// turn's or attempt's claim in the same request.
func verdict(answer *events.Answer, claim *events.Event) Verdict {
	id, refusal := claim.Send, events.Suppress
	if claim.Type != events.SendStarted {
		id, refusal = claim.Attempt, events.Cancel
	}
	for i := range answer.Decisions {
		d := &answer.Decisions[i]
		if d.Kind == refusal && d.Turn == claim.Turn && d.Attempt == claim.Attempt && d.Send == claim.Send {
			return Verdict{Refusal: d}
		}
	}
	return Verdict{Granted: slices.Contains(answer.Granted, id)}
}
