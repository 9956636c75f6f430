package tests_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/client/codexhost"
	"github.com/turnkeeper/turnkeeper/events"
	ct "github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

const working, answer = "Working on it.", "It has 12 rows."

var (
	progress = ct.Message(working, false)
	final    = ct.Message(answer, true)
	shell    = ct.Shell("echo 12 rows")
	empty    = ct.Response{}
	// never is a response that only an interrupt ends.
	never = ct.Response{Hold: make(chan struct{})}
)

func realChat(t *testing.T, codex *ct.Real, policy string, adjust ...func(*codexhost.Options)) *chat {
	t.Helper()
	return newChat(t, codex.Command(), servertest.Start(t, servertest.Options{Policy: policy}), adjust...)
}

func TestRealCodexPostsAndRequests(t *testing.T) {
	const promoted = "close:delivered/progress_last"
	r := ct.Respond
	for _, c := range []struct {
		name, model string
		script      []ct.Response
		decisions   string
		posts       []string
	}{
		{"progress, empty", ct.DirectModel, []ct.Response{r(progress), empty}, promoted, []string{working}},
		{"shell, progress, empty", ct.DirectModel, []ct.Response{r(shell), r(progress), empty}, promoted, []string{working}},
		{
			"progress, shell, empty", ct.DirectModel, []ct.Response{r(progress), r(shell), empty, r(ct.Say(answer))},
			finalized, []string{working, answer},
		},
		{"shell beside progress", ct.DirectModel, []ct.Response{r(shell, progress), empty, r(ct.Say(answer))}, finalized, []string{working, answer}},
		{
			"an unmarked send, then the work", ct.DirectModel,
			[]ct.Response{r(ct.Call("message", ct.Object{"message": working})), r(shell), r(ct.Say(answer))},
			"deliver:closing_text close:delivered/final", []string{working, answer},
		},
		{
			"a repeated answer", ct.DirectModel, []ct.Response{r(final, final, shell), empty},
			"suppress:already_sent close:delivered/final", []string{answer},
		},
		{"nothing", ct.DirectModel, []ct.Response{empty, r(ct.Say(answer))}, "retry:empty deliver:closing_text close:delivered/final", []string{answer}},
		{"a failing model", ct.DirectModel, []ct.Response{r(progress), {Fail: true}}, "fallback:failed close:notified/notice", []string{working, notice}},
		{"code mode: progress, empty", ct.CodeModel, []ct.Response{r(ct.InCell(progress)), empty}, promoted, []string{working}},
		{
			"code mode: progress, shell, empty", ct.CodeModel, []ct.Response{r(ct.InCell(progress)), r(ct.InCell(shell)), empty, r(ct.Say(answer))},
			finalized, []string{working, answer},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			codex := ct.Install(t, c.model, c.script...)
			chat := realChat(t, codex, "")
			turn := chat.ask(question)
			chat.mustEnd(turn, c.decisions, c.posts...)
			if got := len(codex.Requests()); got != len(c.script) {
				t.Errorf("the model got %d requests, want %d", got, len(c.script))
			}
		})
	}
}

func TestRealCodexIsReleasedOnlyAfterItsFinal(t *testing.T) {
	codex := ct.Install(t, ct.DirectModel, ct.Respond(progress), ct.Respond(shell), ct.Respond(ct.AddFile("report.md")), ct.Respond(final), never)
	chat := realChat(t, codex, "")
	chat.onPost = func(text string) error {
		if _, err := os.Stat(filepath.Join(codex.Workspace, "report.md")); (err == nil) != (text == answer) {
			t.Errorf("at the post of %q, looking for the report gives %v", text, err)
		}
		return nil
	}
	turn := chat.ask(question)
	chat.mustEnd(turn, "release:final close:delivered/final", working, answer)
	// Codex asks again at once, so the interrupt may or may not save that request.
	if got := len(codex.Requests()); got != 4 && got != 5 {
		t.Errorf("the model got %d requests", got)
	}
	if turn.Evidence != "raw events" {
		t.Errorf("the evidence is %q", turn.Evidence)
	}
	rollouts, _ := filepath.Glob(filepath.Join(codex.Home, "sessions", "*", "*", "*", "rollout-*.jsonl"))
	if len(rollouts) != 1 {
		t.Fatalf("the rollouts are %q", rollouts)
	}
	if history, err := os.ReadFile(rollouts[0]); err != nil || strings.Contains(string(history), "was cancelled") {
		t.Errorf("Codex took a delivered send as cancelled, or its history is unreadable: %v", err)
	}
}

func TestRealCodexFinalizerCannotAct(t *testing.T) {
	touch, lookup := ct.Shell("touch acted"), ct.Call("lookup", ct.Object{})
	for model, acts := range map[string][]ct.Object{
		ct.DirectModel: {touch, ct.AddFile("patched"), ct.Message("Acted.", true), lookup},
		ct.CodeModel:   {ct.InCell(touch), ct.InCell(ct.Message("Acted.", true)), ct.InCell(lookup)},
	} {
		t.Run(model, func(t *testing.T) {
			// The same calls do act in the next turn, which is an ordinary one.
			work := shell
			if model == ct.CodeModel {
				work = ct.InCell(shell)
			}
			codex := ct.Install(t, model, ct.Respond(work), empty, ct.Respond(acts...), ct.Respond(ct.Say(answer)), ct.Respond(acts...))
			lookups := make(chan string, 2)
			chat := realChat(t, codex, "", func(o *codexhost.Options) {
				o.Tools = []any{ct.Object{"type": "function", "name": "lookup", "description": "Look.", "inputSchema": ct.Object{"type": "object"}}}
				o.Request = func(_ context.Context, method string, _ jsontext.Value) (any, error) {
					lookups <- method
					return ct.Object{"success": true, "contentItems": []any{}}, nil
				}
			})
			chat.mustEnd(chat.ask(question), "finalize:no_answer "+finalized, answer)
			if files, err := os.ReadDir(codex.Workspace); err != nil || len(files) > 0 || len(lookups) > 0 {
				t.Errorf("the finalizer made the files %v and %d lookups: %v", files, len(lookups), err)
			}

			chat.ask(codexhost.Input{Session: question.Session, ID: "m2", Text: "Now act."})
			if _, err := os.Stat(filepath.Join(codex.Workspace, "acted")); err != nil || len(lookups) != 1 {
				t.Errorf("an ordinary turn made %d lookups, and looking for its file gives %v", len(lookups), err)
			}
			requests := codex.Requests()
			if !strings.Contains(requests[3], "12 rows") || !strings.Contains(requests[4], answer) {
				t.Error("the finalizer did not see the work, or the next turn did not see its answer")
			}
		})
	}
}

func TestRealCodexContinuesWhenItsAnswerStayedPrivate(t *testing.T) {
	codex := ct.Install(t, ct.DirectModel, ct.Respond(ct.Say(answer)), ct.Respond(final), never)
	chat := realChat(t, codex, "")
	private := question
	private.Mode = events.ModeToolOnly
	turn := chat.ask(private)
	chat.mustEnd(turn, "continue:text_not_sent release:final close:delivered/final", answer)
	if len(turn.Attempts) != 2 || turn.Attempts[1].Purpose != events.PurposeContinue {
		t.Errorf("the attempts are %+v", turn.Attempts)
	}
}

func TestRealCodexStallAfterProgress(t *testing.T) {
	t.Run("is told to the user", func(t *testing.T) {
		told := make(chan struct{})
		codex := ct.Install(t, ct.DirectModel, ct.Respond(progress), ct.Response{Hold: told, Items: []ct.Object{ct.Say(answer)}})
		chat := realChat(t, codex, `stall_after = "1s"`)
		chat.onPost = func(text string) error {
			if text == stallNotice {
				close(told)
			}
			return nil
		}
		chat.mustEnd(chat.ask(question), "alert:stalled deliver:closing_text close:delivered/final", working, stallNotice, answer)
		if got := len(codex.Requests()); got != 2 {
			t.Errorf("the model got %d requests, want 2", got)
		}
	})
	t.Run("is resumed if the policy says so", func(t *testing.T) {
		codex := ct.Install(t, ct.DirectModel, ct.Respond(progress), never, ct.Respond(ct.Say(answer)))
		chat := realChat(t, codex, "stall_after = \"3s\"\non_stall = \"resume\"")
		const want = "alert:stalled cancel:stalled continue:interrupted deliver:closing_text close:delivered/final"
		chat.mustEnd(chat.ask(question), want, working, stallNotice, answer)
	})
}

func TestRealCodexIsInterruptedByAStop(t *testing.T) {
	chat := realChat(t, ct.Install(t, ct.DirectModel, ct.Respond(progress), never), "")
	ctx, stop := context.WithCancel(t.Context())
	chat.onPost = func(string) error { stop(); return nil }
	turn, err := chat.Run(ctx, question)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	chat.mustEnd(turn, "cancel:turn_cancelled close:cancelled/cancelled", working)
}
