package main

import (
	"os"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

func TestMain(m *testing.M) {
	codextest.PlayIfAsked()
	os.Exit(m.Run())
}

func TestTheChatShowsPostsAndDecisions(t *testing.T) {
	service := servertest.Start(t, servertest.Options{})
	chat := codextest.Playback(t, "two-turns--raw", proctest.Build(t, "github.com/turnkeeper/turnkeeper/examples/codexchat"), "-nats", service.NATSURL())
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
