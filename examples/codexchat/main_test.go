package main

import (
	"os"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/internal/codextest"
	"github.com/turnkeeper/turnkeeper/internal/service/servicetest"
)

func TestMain(m *testing.M) {
	codextest.PlayIfAsked()
	os.Exit(m.Run())
}

func TestTheChatShowsPostsAndDecisions(t *testing.T) {
	service := servicetest.Start(t, servicetest.Options{})
	chat := codextest.Playback(t, "two-turns--raw", servicetest.Build(t, "github.com/turnkeeper/turnkeeper/examples/codexchat"), "-nats", service.NATSURL())
	chat.Stdin = strings.NewReader("Run the report.\n\nAnd again.\n")
	output, err := chat.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	rest := string(output)
	for _, want := range []string{"codex> Started the run", "(close:delivered/progress_last: ", "codex> " + codextest.Sampled, "(finalize:no_answer: "} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, output)
		}
	}
}
