package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// endWith reports a turn that ends with one send, of the kind text or notice.
func endWith(t *testing.T, s *servertest.Service, session string, turn int, kind events.Kind) {
	t.Helper()
	lines := `{"type":"send.finished",KEY,"send":"o","final":true,"text":"confidential","status":"delivered"}`
	if kind == events.KindNotice {
		lines = `{"type":"attempt.ended",KEY,"attempt":"a","status":"error"}
			{"type":"send.finished",KEY,"send":"o","kind":"notice","text":"confidential","status":"delivered"}`
	}
	lines = `{"type":"turn.started",KEY}` + "\n" + lines
	if status, body := s.Post("/v1/events", strings.ReplaceAll(lines, "KEY", fmt.Sprintf(`"session":%q,"turn":"%d"`, session, turn))); status != http.StatusOK {
		t.Fatal(body)
	}
}

func awaitMetric(t *testing.T, s *servertest.Service, series string, want float64) {
	t.Helper()
	proctest.Eventually(t, func() error {
		if got := proctest.At(t, s.NATSURL(), s.HTTPURL(), "").Metric(series); got != want {
			return fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return nil
	})
}

func TestAChatThatGetsOnlyApologiesIsReportedOnce(t *testing.T) {
	rc := startReceiver(t)
	s := servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.Webhook = rc.url + "/services/T1/B2/x" }})
	const notice, text = events.KindNotice, events.KindText
	for i, kind := range []events.Kind{notice, notice, text, notice, notice, notice, notice} {
		endWith(t, s, "broken", i, kind)
		if i < 2 {
			endWith(t, s, "unlucky", i, kind)
		}
		if i == 4 {
			s.Restart()
		}
	}
	closeUnanswered(t, s, "last")

	var message struct {
		Text string `json:"text"`
	}
	for _, want := range []string{"only apologies.*\nChat `broken`, turn `5`", "with no answer.*\nChat `s`, turn `last`"} {
		body := rc.next(t).body
		if err := events.Unmarshal(body, &message); err != nil || !regexp.MustCompile(want).MatchString(message.Text) {
			t.Fatalf("got %s, want %q", body, want)
		}
	}
	_, link, _ := strings.Cut(message.Text, "<"+s.HTTPURL())
	link, _, _ = strings.Cut(strings.ReplaceAll(link, "&amp;", "&"), "|")
	if _, page := s.Get(link); !strings.Contains(page, "<title>last ") {
		t.Errorf("the link %q does not open the turn", link)
	}
}

func TestMetricsCountFaultsAndHaveWhatTheAlertRulesRead(t *testing.T) {
	rules, err := os.ReadFile("../examples/prometheus/alerts.yml")
	if err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.Webhook = startReceiver(t).url }})
	_, metrics := s.Get("/metrics")
	for _, name := range regexp.MustCompile(`turnkeeper_\w+`).FindAllString(string(rules), -1) {
		if !regexp.MustCompile(`(?m)^` + name + `[{ ]`).MatchString(metrics) {
			t.Errorf("a new service lacks %s", name)
		}
	}
	turn, err := os.ReadFile("../testdata/scenarios/private-fallback-stays-private.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	s.Post("/v1/events", string(turn))
	awaitMetric(t, s, `turnkeeper_faulty_turns{fault="missing_reply"}`, 1)
	awaitMetric(t, s, `turnkeeper_recent_faulty_turns{fault="missing_reply"}`, 1)
	awaitMetric(t, s, `turnkeeper_stuck_turns`, 0)
}

func TestTracesFollowTheEnvironment(t *testing.T) {
	t.Setenv("OTEL_SERVICE_NAME", "support-bot")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=staging,service.name=ignored")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "X-Scope-OrgID=team%201")
	rc := startReceiver(t)
	s := servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.OTLP = strings.Replace(rc.url, "//", "//user:word@", 1) }})
	closeUnanswered(t, s, "t")
	p, data := rc.next(t), new(trace.TracesData)
	if err := proto.Unmarshal(p.body, data); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, a := range data.ResourceSpans[0].Resource.Attributes {
		got[a.Key] = a.Value.GetStringValue()
	}
	if got["service.name"] != "support-bot" || got["deployment.environment.name"] != "staging" || got["service.version"] == "" {
		t.Errorf("the resource is %v", got)
	}
	if p.header.Get("X-Scope-OrgID") != "team 1" || p.header.Get("Authorization") != "Basic dXNlcjp3b3Jk" {
		t.Errorf("the headers are %v", p.header)
	}
}

func TestAPartialSuccessDropsOnlyWhatItRejects(t *testing.T) {
	for _, rejected := range []int64{0, 2} {
		answer, _ := proto.Marshal(&collector.ExportTraceServiceResponse{
			PartialSuccess: &collector.ExportTracePartialSuccess{RejectedSpans: rejected, ErrorMessage: "a warning"},
		})
		peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/x-protobuf")
			_, _ = w.Write(answer)
		}))
		t.Cleanup(peer.Close)
		s := servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.OTLP = peer.URL }})
		closeUnanswered(t, s, "t")
		awaitMetric(t, s, `turnkeeper_otlp_spans_total{result="exported"}`, float64(5-rejected))
		awaitMetric(t, s, `turnkeeper_otlp_spans_total{result="dropped"}`, float64(rejected))
	}
}
