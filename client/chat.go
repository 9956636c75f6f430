package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
)

// Chat is how a [Bot] reaches its users. The errors of its functions mean what
// those of a [Post] do. Turn off your chat library's own retries.
type Chat struct {
	// Post adds a message, and returns the chat's id for it.
	Post func(ctx context.Context, to Place, text string) (receipt string, err error)
	// Edit and Delete are optional. Drafts need both.
	Edit   func(ctx context.Context, to Place, receipt, text string) error
	Delete func(ctx context.Context, to Place, receipt string) error
	// Find is optional. After a Post whose result is unknown it returns the
	// message's receipt, or "" if the message never arrived.
	Find func(ctx context.Context, to Place, text string) (receipt string, err error)
	// Limit is the longest message, in UTF-16 code units. Zero means no limit.
	Limit int
}

// Place is a conversation, and the thread within it if there is one.
type Place struct{ Session, Address string }

func (c *Chat) hasDrafts() bool { return c.Edit != nil && c.Delete != nil }

// standing is a draft that is in the chat. The zero value is none.
type standing struct{ send, receipt string }

// outgoing readies a message for the bot's chat, to take over a draft if one stands.
func (b *Bot) outgoing(to Place, m Message, draft standing) *outgoing {
	chat := &b.opts.Chat
	m.Address, m.Limit = to.Address, cmp.Or(chat.Limit, math.MaxInt)
	out := &outgoing{Message: m, post: func(ctx context.Context, text string) (string, error) {
		return chat.Post(ctx, to, text)
	}}
	if draft.receipt != "" && chat.hasDrafts() {
		out.replaces = draft.send
		out.finishDraft = func(ctx context.Context, text string) (string, error) { return b.finishDraft(ctx, to, draft, text) }
	}
	return out
}

// finishDraft makes a draft say text for good.
func (b *Bot) finishDraft(ctx context.Context, to Place, draft standing, text string) (receipt string, err error) {
	chat := &b.opts.Chat
	shown, _ := b.shown.Peek(draft.send)
	b.shown.Remove(draft.send)
	if shown != strings.TrimSpace(text) { // Chats refuse an edit that changes nothing.
		err = chat.Edit(ctx, to, draft.receipt, text)
	}
	failure, proven := errors.AsType[*notSentError](err)
	switch {
	case err == nil:
		return draft.receipt, nil
	case !proven:
		return "", NotSent(err, true) // Unlike a post, an edit is safe to repeat.
	case failure.retryable:
		return "", err
	}
	receipt, err = chat.Post(ctx, to, text)
	if err != nil {
		return "", err
	}
	if err := chat.Delete(ctx, to, draft.receipt); err != nil {
		b.client.opts.OnError(fmt.Errorf("delete a draft in session %q: %w", to.Session, err))
	}
	return receipt, nil
}

// retract takes a draft down. It returns an error only if another try may work.
func (b *Bot) retract(ctx context.Context, turn *Turn, to Place, attempt string, draft standing) error {
	if b.opts.Chat.Delete == nil || draft.receipt == "" {
		return nil
	}
	b.shown.Remove(draft.send)
	err := b.opts.Chat.Delete(ctx, to, draft.receipt)
	if err == nil {
		turn.Report(events.Event{Type: events.SendFinished, Attempt: attempt, Send: draft.send, Status: events.StatusRetracted})
		return nil
	}
	err = fmt.Errorf("delete a draft in session %q: %w", to.Session, err)
	if failure, proven := errors.AsType[*notSentError](err); proven && !failure.retryable {
		b.client.opts.OnError(err)
		return nil
	}
	return err
}
