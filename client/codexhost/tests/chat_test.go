package tests_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client/codexhost"
	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
)

func TestMain(m *testing.M) {
	codextest.PlayIfAsked()
	os.Exit(m.Run())
}

const notice, stallNotice = "Sorry.", "Still here."

var question = codexhost.Input{Session: "chat", ID: "m1", Text: "Run the report."}

// chat is a host on a real service, and the posts that it has made.
type chat struct {
	*codexhost.Host
	t *testing.T
	// onPost runs before a text is posted, and its error keeps it from being.
	onPost func(text string) error

	mu    sync.Mutex
	posts []string
}

type connector interface {
	Connect(...nats.Option) *nats.Conn
}

func newChat(t *testing.T, codex *exec.Cmd, service connector, adjust ...func(*codexhost.Options)) *chat {
	t.Helper()
	c := &chat{t: t}
	options := codexhost.Options{Send: c.post, Notice: notice, StallNotice: stallNotice, Patience: codextest.Patience}
	options.Client.ClaimTimeout = codextest.Patience
	options.Client.OnError = func(err error) { t.Log("the host warns:", err) }
	for _, f := range adjust {
		f(&options)
	}
	var err error
	if c.Host, err = codexhost.Start(t.Context(), codex, service.Connect(), options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), codextest.Patience)
		defer cancel()
		if err := c.Close(ctx); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (c *chat) post(_ context.Context, _, text string) (string, error) {
	if c.onPost != nil {
		if err := c.onPost(text); err != nil {
			return "", err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.posts = append(c.posts, text)
	return "", nil
}

func (c *chat) ask(in codexhost.Input) events.Turn {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), codextest.Patience)
	defer cancel()
	turn, err := c.Run(ctx, in)
	if err != nil {
		c.t.Fatalf("%v, after %s", err, codes(turn))
	}
	return turn
}

// mustEnd checks a turn's decisions, that the host was not at fault, and every post so far.
func (c *chat) mustEnd(turn events.Turn, decisions string, posts ...string) {
	c.t.Helper()
	if got := codes(turn); got != decisions {
		c.t.Errorf("decisions are %q, want %q", got, decisions)
	}
	c.mustHavePosted(posts...)
	if found := slices.DeleteFunc(turn.Findings, func(f events.Finding) bool { return f == events.FindingStalled }); len(found) > 0 {
		c.t.Errorf("the host is at fault: %v", found)
	}
}

func (c *chat) mustHavePosted(posts ...string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.posts, posts) {
		c.t.Errorf("posts are %q, want %q", c.posts, posts)
	}
}

func codes(turn events.Turn) string {
	var list []string
	for _, d := range turn.Decisions {
		list = append(list, d.Code())
	}
	return strings.Join(list, " ")
}
