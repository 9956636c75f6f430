package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

var key = events.Key{Session: "chat", Turn: "message"}

func connect(t *testing.T, service *servertest.Service) (context.Context, *client.Client) {
	c := client.New(service.Connect(), client.Options{ClaimTimeout: proctest.Patience, OnError: func(err error) { t.Log(err) }})
	ctx, cancel := context.WithTimeout(t.Context(), proctest.Patience)
	t.Cleanup(func() {
		cancel()
		_ = c.Close(ctx)
	})
	return ctx, c
}

func codes(turn *events.Turn) string {
	var list []string
	for _, d := range turn.Decisions {
		list = append(list, d.Code())
	}
	return strings.Join(list, " ")
}

func TestPostsAndModelCallsOverNATS(t *testing.T) {
	for name, test := range map[string]struct {
		script    []Reply
		want      Tally
		decisions string
	}{
		"progress then empty": {
			[]Reply{Progress("Started."), Empty, Closing("Still running.")},
			Tally{Posts: []string{"Started."}, ModelCalls: 2},
			"close:delivered/progress_last",
		},
		"write then empty": {
			[]Reply{Run("write"), Empty, Closing("Saved.")},
			Tally{Posts: []string{"Saved."}, Tools: []string{"write"}, ModelCalls: 3},
			"finalize:no_answer deliver:closing_text close:delivered/final",
		},
		"progress, a command, an artifact and a final": {
			[]Reply{Progress("On it."), Run("exec"), Run("write"), Final("Done."), Closing("Anything else?")},
			Tally{Posts: []string{"On it.", "Done."}, Tools: []string{"exec", "write"}, ModelCalls: 4},
			"release:final close:delivered/final",
		},
		"nothing at all": {
			nil,
			Tally{Posts: []string{"Sorry, I have no answer."}, ModelCalls: 2},
			"retry:empty fallback:no_answer close:notified/notice",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, c := connect(t, servertest.Start(t, servertest.Options{}))
			world := &World{Script: test.script}
			if err := Guided(ctx, c, key, world, func(d events.Decision) { t.Errorf("alerted: %s", d.Code()) }); err != nil {
				t.Fatal(err)
			}
			turn, err := c.Get(ctx, key)
			if err != nil {
				t.Fatal(err)
			}
			if got := world.Tally(); fmt.Sprint(got) != fmt.Sprint(test.want) || codes(&turn) != test.decisions {
				t.Errorf("got %v after %q, want %v after %q", got, codes(&turn), test.want, test.decisions)
			}
			if turn.Posts != len(test.want.Posts) || turn.Spent.Calls != test.want.ModelCalls || len(turn.Findings) > 0 {
				t.Errorf("the service counts %d posts and %d calls, and finds %v", turn.Posts, turn.Spent.Calls, turn.Findings)
			}
		})
	}
}

func TestAStallAfterProgressIsAlerted(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart: ", restart), func(t *testing.T) {
			t.Parallel()
			service := servertest.Start(t, servertest.Options{Policy: "stall_after = \"2s\"\nact_limit = \"2s\""})
			ctx, c := connect(t, service)
			world := &World{Script: []Reply{Progress("Started."), {Hang: true}}}
			alerts, done := make(chan events.Decision, 10), make(chan error, 1)
			go func() { done <- Guided(ctx, c, key, world, func(d events.Decision) { alerts <- d }) }()
			proctest.Eventually(t, func() error {
				if world.Tally().ModelCalls < 2 {
					return errors.New("the model has yet to hang")
				}
				return c.Flush(ctx)
			})
			if restart {
				service.Restart()
			}
			select {
			case alert := <-alerts:
				if alert.Code() != "alert:stalled" {
					t.Errorf("alerted %s", alert.Code())
				}
			case <-ctx.Done():
				t.Fatal("no alert came")
			}

			c.Turn(key).Report(events.Event{Type: events.TurnCancelled})
			if err := <-done; err != nil {
				t.Fatal(err)
			}
			turn, err := c.Get(ctx, key)
			if want := "alert:stalled cancel:turn_cancelled close:cancelled/cancelled"; err != nil || codes(&turn) != want {
				t.Errorf("decided %q (%v), want %q", codes(&turn), err, want)
			}
			if got := world.Tally(); !slices.Equal(got.Posts, []string{"Started."}) || got.ModelCalls != 2 {
				t.Errorf("the bot did %v", got)
			}
		})
	}
}
