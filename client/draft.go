package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/silence"
)

// draftTimeout bounds a post or an edit of a draft, which the reply may be waiting for.
const draftTimeout = 30 * time.Second

// draft shows a run's answer while it is written. One goroutine posts and edits,
// so the model's stream never waits for the chat.
type draft struct {
	bot  *Bot
	turn *Turn
	to   Place

	changed chan struct{}
	halting chan struct{}
	showing sync.WaitGroup
	// message belongs to that goroutine until halt returns.
	message standing

	mu              sync.Mutex
	text            strings.Builder
	started, halted bool
}

func (d *draft) write(delta string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.halted {
		return
	}
	d.text.WriteString(delta)
	if !d.started {
		d.started, d.changed, d.halting = true, make(chan struct{}, 1), make(chan struct{})
		d.showing.Go(d.showUntilHalted)
	}
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// restart forgets the text. What the chat shows stays until there is more.
func (d *draft) restart() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.text.Reset()
}

// halt ends the edits for good.
func (d *draft) halt() {
	d.mu.Lock()
	if d.started && !d.halted {
		close(d.halting)
	}
	d.halted = true
	d.mu.Unlock()
	d.showing.Wait()
}

// take halts the draft and hands it over, once, if it stands.
func (d *draft) take() standing {
	d.halt()
	d.mu.Lock()
	defer d.mu.Unlock()
	message := d.message
	d.message = standing{}
	return message
}

func (d *draft) showUntilHalted() {
	for {
		select {
		case <-d.changed:
		case <-d.halting:
			return
		}
		text := d.preview()
		if shown, _ := d.bot.shown.Peek(d.message.send); text == "" || text == shown {
			continue
		}
		pause := d.bot.opts.EditEvery
		if err := d.show(text); err != nil {
			if !errors.Is(err, ErrStale) {
				d.turn.client.opts.OnError(fmt.Errorf("show a draft in session %q: %w", d.to.Session, err))
			}
			failure, proven := errors.AsType[*notSentError](err)
			switch {
			case proven && failure.retryable:
				pause = max(pause, failure.wait)
			case proven || d.message.receipt == "": // Of the rest, only an edit is safe to repeat.
				return
			}
		}
		select {
		case <-time.After(pause):
		case <-d.halting:
			return
		}
	}
}

// preview is as much of the text as one message can show, or "" after halt.
func (d *draft) preview() string {
	d.mu.Lock()
	text, halted := d.text.String(), d.halted
	d.mu.Unlock()
	text = silence.Preview(text)
	if halted || text == "" {
		return ""
	}
	return Cut(text, d.bot.opts.Chat.Limit)[0]
}

// show outlasts a Stop, so that a draft is never in the chat without its receipt.
func (d *draft) show(text string) (err error) {
	ctx, cancel := context.WithTimeout(d.turn.client.ctx, draftTimeout)
	defer cancel()
	if d.message.receipt == "" {
		err = d.post(ctx, text)
	} else {
		d.bot.shown.Remove(d.message.send)
		err = d.bot.opts.Chat.Edit(ctx, d.to, d.message.receipt, text)
	}
	if err == nil {
		d.bot.shown.Add(d.message.send, text)
	}
	return err
}

func (d *draft) post(ctx context.Context, text string) error {
	c := d.turn.client
	claim := d.turn.stamp(events.Event{
		Type: events.SendStarted, Kind: events.KindDraft, Send: uuid.NewString(), Worker: c.Worker(), Address: d.to.Address,
	})
	if !c.Claim(ctx, claim).Granted {
		return ErrStale
	}
	result, err := makePost(ctx, &claim, text, d.bot.outgoing(d.to, Message{}, standing{}).post)
	d.turn.Report(result)
	if err == nil && result.Receipt == "" {
		return errors.New("the chat gave no receipt to edit it by")
	}
	if err == nil {
		d.message = standing{claim.Send, result.Receipt}
	}
	return err
}
