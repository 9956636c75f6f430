//go:build unix

package tests_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/client/codexhost"
	"github.com/turnkeeper/turnkeeper/events"
	ct "github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

const delivered = "deliver:closing_text close:delivered/final"

var nextQuestion = codexhost.Input{Session: question.Session, ID: "m2", Text: "And in French?"}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	proctest.Eventually(t, func() error {
		if !holds() {
			return errors.New("still waiting until " + what)
		}
		return nil
	})
}

func awaitRequests(t *testing.T, codex *ct.Real, n int) {
	t.Helper()
	eventually(t, fmt.Sprint("the model has had ", n, " requests"), func() bool { return len(codex.Requests()) >= n })
}

// inBackground starts a turn, and returns the function that waits for it.
func (c *chat) inBackground(ctx context.Context, in codexhost.Input) func() (events.Turn, error) {
	var (
		turn events.Turn
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		turn, err = c.Run(ctx, in)
	}()
	return func() (events.Turn, error) { <-done; return turn, err }
}

// tapped is the real Codex, with a copy of all that the host writes to it.
func tapped(t *testing.T, codex *ct.Real, adjust ...func(*codexhost.Options)) (c *chat, wrote func(string) bool) {
	path := filepath.Join(t.TempDir(), "input")
	command := codex.Command("bash", "-c", `exec "$@" < <(tee "$0")`, path)
	return newChat(t, command, servertest.Start(t, servertest.Options{}), adjust...), func(text string) bool {
		input, _ := os.ReadFile(path)
		return strings.Contains(string(input), text)
	}
}

func TestRealCodexTakesASteer(t *testing.T) {
	codex := ct.Install(t, ct.DirectModel, never, ct.Respond(ct.Say(answer)))
	chat := realChat(t, codex, "")
	wait := chat.inBackground(t.Context(), question)
	awaitRequests(t, codex, 1)
	for _, want := range []client.Result{client.Steered, client.Duplicate} {
		if got, err := chat.Steer(t.Context(), nextQuestion); got != want || err != nil {
			t.Errorf("the steer was %s, want %s: %v", got, want, err)
		}
	}
	turn, _ := wait()
	chat.mustEnd(turn, delivered, answer)
	if requests := codex.Requests(); len(requests) != 2 || !strings.Contains(requests[1], nextQuestion.Text) {
		t.Errorf("the model got %d requests, or never saw the steer", len(requests))
	}
}

func TestRealCodexRunsASessionsTurnsInOrder(t *testing.T) {
	proceed := make(chan struct{})
	codex := ct.Install(t, ct.DirectModel, ct.Response{Hold: proceed, Items: []ct.Object{shell}}, empty, ct.Respond(ct.Say(answer)), ct.Respond(ct.Say("Douze.")))
	service := servertest.Start(t, servertest.Options{})
	chat := newChat(t, codex.Command(), service)
	first := chat.inBackground(t.Context(), question)
	awaitRequests(t, codex, 1)
	second := chat.inBackground(t.Context(), nextQuestion)
	eventually(t, "the second turn is logged as waiting", func() bool {
		_, log := service.Get("/v1/sessions/chat/turns/m2/log")
		return strings.Contains(log, `"queued"`)
	})
	close(proceed)
	turn, _ := second()
	chat.mustEnd(turn, delivered, answer, "Douze.")
	turn, _ = first()
	chat.mustEnd(turn, finalized, answer, "Douze.")
}

func TestRealCodexThreadOutlivesItsHost(t *testing.T) {
	codex := ct.Install(t, ct.DirectModel, ct.Respond(ct.Say(answer)), ct.Respond(progress), ct.Respond(shell), empty, ct.Respond(ct.Say("Douze.")), ct.Respond(ct.Say("Hello.")))
	service := servertest.Start(t, servertest.Options{})
	before := newChat(t, codex.Command(), service)
	before.ask(question)
	if err := before.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	after := newChat(t, codex.Command(), service)
	after.mustEnd(after.ask(nextQuestion), finalized, working, "Douze.")
	after.ask(codexhost.Input{Session: "CHAT", ID: "m1", Text: "Hi."})
	if requests := codex.Requests(); !strings.Contains(requests[1], answer) || strings.Contains(requests[5], answer) {
		t.Error("the session lost its history, or another session got it")
	}
}

func TestRealCodexSessionIsForgottenAndResumed(t *testing.T) {
	codex := ct.Install(t, ct.DirectModel, ct.Respond(ct.Say(answer)), ct.Respond(ct.Say("Douze.")))
	chat, wrote := tapped(t, codex, func(o *codexhost.Options) { o.ForgetAfter = 10 * time.Millisecond })
	chat.ask(question)
	eventually(t, "the host lets go of the thread", func() bool { return wrote("thread/unsubscribe") })
	chat.mustEnd(chat.ask(nextQuestion), delivered, answer, "Douze.")
	if !wrote("thread/resume") || !strings.Contains(codex.Requests()[1], answer) {
		t.Error("the thread was not resumed")
	}
}

func TestRealCodexFinalizerIsCancelledByAStop(t *testing.T) {
	codex := ct.Install(t, ct.DirectModel, ct.Respond(shell), empty, never)
	var warnings []error
	chat := realChat(t, codex, "", func(o *codexhost.Options) { o.Client.OnError = func(err error) { warnings = append(warnings, err) } })
	ctx, stop := context.WithCancel(t.Context())
	wait := chat.inBackground(ctx, question)
	awaitRequests(t, codex, 3)
	stop()
	turn, _ := wait()
	chat.mustEnd(turn, "finalize:no_answer cancel:turn_cancelled close:cancelled/cancelled")
	eventually(t, "Codex hangs up on the model", func() bool { return codex.HungUp() == 1 })
	if len(warnings) > 0 {
		t.Error(warnings)
	}
}

func TestRealCodexStreamsALongAnswer(t *testing.T) {
	proceed := make(chan struct{})
	codex := ct.Install(t, ct.DirectModel, ct.Response{Stream: "First", Hold: proceed, Items: []ct.Object{ct.Say("First paragraph.\n\nSecond paragraph.")}})
	var chat *chat
	chat = realChat(t, codex, "", func(o *codexhost.Options) {
		o.Chat = client.Chat{
			Limit: 20,
			Post: func(ctx context.Context, to client.Place, text string) (string, error) {
				_, err := chat.post(ctx, to.Session, text)
				return "draft", err
			},
			Edit: func(ctx context.Context, to client.Place, _, text string) error {
				_, err := chat.post(ctx, to.Session, "edit: "+text)
				return err
			},
			Delete: func(context.Context, client.Place, string) error { return errors.New("nothing is to be deleted") },
		}
	})
	chat.onPost = func(text string) error {
		if text == "First" {
			close(proceed)
		}
		return nil
	}
	chat.mustEnd(chat.ask(question), delivered, "First", "edit: First paragraph.", "Second paragraph.")
}

// The host that dies is the example, with its Codex, in a process group of its own.
func TestRealCodexTurnGoesOnAfterAKill(t *testing.T) {
	for name, c := range map[string]struct {
		before   []ct.Response
		decision string
	}{
		"after a command": {[]ct.Response{ct.Respond(shell), never}, "continue:worker_lost"},
		"before any":      {[]ct.Response{never}, "retry:worker_lost"},
	} {
		t.Run(name, func(t *testing.T) {
			codex := ct.Install(t, ct.DirectModel, append(c.before, ct.Respond(ct.Say(answer)))...)
			service := proctest.Serve(t, "--worker-timeout", "3s")
			doomed := codex.Command("setsid", proctest.Build(t, "github.com/turnkeeper/turnkeeper/examples/codexchat"), "-nats", service.NATSURL())
			doomed.Stdin = strings.NewReader(question.Text + "\n")
			if err := doomed.Start(); err != nil {
				t.Fatal(err)
			}
			awaitRequests(t, codex, len(c.before))
			watcher := client.New(service.Connect(), client.Options{})
			defer watcher.Close(t.Context())
			latest := func() (turn events.Turn) {
				page, _ := watcher.TurnsPage(t.Context(), events.TurnsQuery{})
				if len(page.Turns) > 0 {
					turn = page.Turns[0]
				}
				return turn
			}
			eventually(t, "the service knows of the work", func() bool { return latest().Spent.Calls >= len(c.before)-1 })
			if err := syscall.Kill(-doomed.Process.Pid, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			_ = doomed.Wait()

			chat := newChat(t, codex.Command(), service)
			eventually(t, "the turn has closed", func() bool { return latest().Outcome != "" })
			chat.mustEnd(latest(), "cancel:worker_lost "+c.decision+" "+delivered, answer)
			if requests := codex.Requests(); !strings.Contains(requests[len(requests)-1], question.Text) {
				t.Error("the model was not shown the user's message again")
			}
		})
	}
}
