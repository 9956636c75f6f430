package server_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// unanswered is a turn that closes with no reply.
const unanswered = `
{"type":"turn.started","session":"s","turn":"TURN","expect":"optional","runtime":"bot"}
{"type":"attempt.started","session":"s","turn":"TURN","attempt":"a","model":"m1"}
{"type":"response.ended","session":"s","turn":"TURN","attempt":"a","response":"r","stop":"tool_use","calls":2,"text":"confidential","usage":{"input_tokens":9,"output_tokens":2}}
{"type":"tool.finished","session":"s","turn":"TURN","attempt":"a","call":"c","name":"exec","status":"error"}
{"type":"send.finished","session":"s","turn":"TURN","attempt":"a","send":"p","final":false,"text":"confidential","status":"delivered"}
{"type":"attempt.ended","session":"s","turn":"TURN","attempt":"a","status":"error","error":"confidential"}`

func closeUnanswered(t *testing.T, s *servertest.Service, turn string) {
	t.Helper()
	if status, body := s.Post("/v1/events", strings.ReplaceAll(unanswered, "TURN", turn)); status != http.StatusOK {
		t.Fatal(body)
	}
}

type post struct {
	path, key string
	body      []byte
	header    http.Header
}

// receiver records posts, and answers none while it hangs.
type receiver struct {
	url   string
	hangs atomic.Bool
	posts chan post
}

func startReceiver(t *testing.T) *receiver {
	rc := &receiver{posts: make(chan post, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("confidential")) {
			t.Errorf("message text was posted: %q", body)
		}
		hangs := rc.hangs.Load()
		rc.posts <- post{r.URL.Path, r.Header.Get("Idempotency-Key"), body, r.Header}
		if hangs {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	rc.url = server.URL
	return rc
}

func (rc *receiver) next(t *testing.T) post {
	t.Helper()
	select {
	case p := <-rc.posts:
		return p
	case <-time.After(proctest.Patience):
		t.Fatal("nothing was posted")
		return post{}
	}
}

func TestWebhookHoldsUpNoCommitAndSurvivesARestart(t *testing.T) {
	rc := startReceiver(t)
	rc.hangs.Store(true)
	s := servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.Webhook = rc.url }})
	expect := func(turn string) {
		t.Helper()
		p, d := rc.next(t), events.Decision{}
		if err := events.Unmarshal(p.body, &d); err != nil || d.Turn != turn || d.Outcome != events.OutcomeUnanswered || p.key != d.ID {
			t.Fatalf("want the close of %s, got %s with the key %q", turn, p.body, p.key)
		}
	}
	closeUnanswered(t, s, "first")
	expect("first")
	closeUnanswered(t, s, "second")

	s.Stop()
	rc.hangs.Store(false)
	s.Restart()
	expect("first")
	expect("second")

	proctest.Eventually(t, func() error {
		if proctest.At(t, "", s.HTTPURL(), "").Metric(`turnkeeper_webhook_posts_total{result="delivered"}`) != 2 {
			return errors.New("the posts are not counted")
		}
		return nil
	})
	s.Restart()
	closeUnanswered(t, s, "third")
	expect("third")
}

func TestClosedTurnIsExportedAsATrace(t *testing.T) {
	rc := startReceiver(t)
	s := servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.OTLP = rc.url }})
	closeUnanswered(t, s, "t")
	p, data := rc.next(t), new(trace.TracesData)
	if err := proto.Unmarshal(p.body, data); err != nil || p.path != "/v1/traces" {
		t.Fatalf("posted to %s: %v", p.path, err)
	}
	var got []string
	names, tokens := map[string]string{}, int64(0)
	for _, span := range data.ResourceSpans[0].ScopeSpans[0].Spans {
		names[string(span.SpanId)] = span.Name
		got = append(got, names[string(span.ParentSpanId)]+" > "+span.Name+" "+span.Status.GetCode().String())
		for _, a := range span.Attributes {
			if a.Key == "gen_ai.usage.input_tokens" {
				tokens += a.Value.GetIntValue()
			}
		}
	}
	want := []string{
		" > invoke_workflow bot STATUS_CODE_ERROR",
		"invoke_workflow bot > invoke_agent bot STATUS_CODE_ERROR",
		"invoke_agent bot > chat m1 STATUS_CODE_UNSET",
		"invoke_agent bot > execute_tool exec STATUS_CODE_ERROR",
		"invoke_agent bot > send text STATUS_CODE_UNSET",
	}
	if !slices.Equal(got, want) || tokens != 9 {
		t.Errorf("got %d tokens and\n%s", tokens, strings.Join(got, "\n"))
	}
}
