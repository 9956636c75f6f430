package tests_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/client/codexhost"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// What the model says in the recordings.
const (
	recordedProgress = "Started the run, I will report back."
	recordedFinal    = "The report is done."
	recordedText     = "The answer is 42."
)

const finalized = "finalize:no_answer deliver:closing_text close:delivered/final"

func playing(t *testing.T, recording string) *chat {
	t.Helper()
	return newChat(t, codextest.Playback(t, recording), servertest.Start(t, servertest.Options{}))
}

func TestDecisionsAreCarriedOut(t *testing.T) {
	service := servertest.Start(t, servertest.Options{})
	for _, c := range []struct {
		recording, decisions string
		posts                []string
	}{
		{"progress-then-empty--raw", "close:delivered/progress_last", []string{recordedProgress}},
		{"code-shell-then-progress--raw", "close:delivered/progress_last", []string{recordedProgress}},
		{"code-native-async-message--raw", "close:delivered/unmarked_last", []string{recordedProgress}},
		{"shell-and-progress-same-response--raw", finalized, []string{recordedProgress, codextest.Sampled}},
		{"plain-text--raw", "deliver:closing_text close:delivered/final", []string{recordedText}},
		{"progress-other-target--raw", finalized, []string{codextest.Sampled}},
		{"progress-then-http-500--raw", "fallback:failed close:notified/notice", []string{recordedProgress, notice}},
		// This one goes on only if the host interrupts.
		{"final-then-interrupt--raw", "release:final close:delivered/final", []string{recordedFinal}},
	} {
		t.Run(c.recording, func(t *testing.T) {
			chat := newChat(t, codextest.Playback(t, c.recording), service)
			chat.mustEnd(chat.ask(codexhost.Input{Session: c.recording, ID: "m1"}), c.decisions, c.posts...)
		})
	}
}

func TestEachInputIsAnsweredOnce(t *testing.T) {
	chat := playing(t, "two-turns--raw")
	chat.ask(question)
	chat.mustEnd(chat.ask(question), "close:delivered/progress_last", recordedProgress)
	chat.mustEnd(chat.ask(codexhost.Input{Session: question.Session, ID: "m2"}), finalized, recordedProgress, codextest.Sampled)
}

func TestACrashOfCodexEndsInANotice(t *testing.T) {
	chat := playing(t, "nothing--raw")
	turn, err := chat.Run(t.Context(), question)
	if !errors.Is(err, codexhost.ErrCodexExited) {
		t.Errorf("the error is %v", err)
	}
	chat.mustEnd(turn, "retry:empty fallback:failed close:notified/notice", notice)
}

func TestAStopCancelsTheTurn(t *testing.T) {
	chat := playing(t, "progress-released-early--raw")
	ctx, stop := context.WithCancel(t.Context())
	chat.onPost = func(string) error { stop(); return nil }
	turn, err := chat.Run(ctx, question)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	chat.mustEnd(turn, "cancel:turn_cancelled close:cancelled/cancelled", recordedProgress)
}

func TestAPostThatFails(t *testing.T) {
	t.Run("for certain is sent again", func(t *testing.T) {
		chat := playing(t, "plain-text--raw")
		chat.onPost = func(string) error {
			chat.onPost = nil
			return client.NotSent(errors.New("busy"), true)
		}
		chat.mustEnd(chat.ask(question), "deliver:closing_text deliver:resend close:delivered/final", recordedText)
	})
	t.Run("perhaps is not", func(t *testing.T) {
		chat := playing(t, "plain-text--raw")
		chat.onPost = func(string) error { return errors.New("timed out") }
		chat.mustEnd(chat.ask(question), "deliver:closing_text reconcile:send_unknown")
		chat.onPost = nil
		chat.mustEnd(chat.ask(question), "deliver:closing_text reconcile:send_unknown")
	})
}

func TestRepliesGoOutWithTheServiceDown(t *testing.T) {
	for recording, want := range map[string]string{"plain-text--raw": recordedText, "final-then-closing-text--raw": recordedFinal} {
		t.Run(recording, func(t *testing.T) {
			service := servertest.Start(t, servertest.Options{})
			chat := newChat(t, codextest.Playback(t, recording), service, func(o *codexhost.Options) {
				o.Patience, o.Client.ClaimTimeout = 50*time.Millisecond, 50*time.Millisecond
			})
			service.Stop()
			if _, err := chat.Run(t.Context(), question); !errors.Is(err, events.ErrUnavailable) {
				t.Errorf("the error is %v", err)
			}
			chat.mustHavePosted(want)
			service.Restart()
		})
	}
}

func TestAnOutageDoesNotRepeatAPostThatMayHaveArrived(t *testing.T) {
	service := servertest.Start(t, servertest.Options{})
	chat := newChat(t, codextest.Playback(t, "plain-text--raw"), service, func(o *codexhost.Options) {
		o.Patience, o.Client.ClaimTimeout = 50*time.Millisecond, 50*time.Millisecond
	})
	tries := 0
	chat.onPost = func(string) error {
		if tries++; tries == 1 {
			service.Stop()
		}
		return errors.New("timed out")
	}
	if _, err := chat.Run(t.Context(), question); !errors.Is(err, events.ErrUnavailable) || tries != 1 {
		t.Errorf("the answer was posted %d times, and the error is %v", tries, err)
	}
	service.Restart()
}

func TestARefusedTurnDoesNotRun(t *testing.T) {
	chat := playing(t, "plain-text--raw")
	if _, err := chat.Run(t.Context(), codexhost.Input{Session: "chat", ID: "m1", Policy: "none"}); !errors.Is(err, events.ErrUnknownPolicy) {
		t.Errorf("with an unknown policy the error is %v", err)
	}
	if _, err := chat.Run(t.Context(), codexhost.Input{Session: "chat"}); err == nil {
		t.Error("an input with no id ran")
	}
	chat.mustHavePosted()
}
