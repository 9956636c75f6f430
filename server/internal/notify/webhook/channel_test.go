package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
)

const (
	slackURL   = "https://chat.invalid/services/T01/B02/secret"
	discordURL = "https://chat.invalid/api/webhooks/123/secret"
)

// room stands in for the transport, and takes posts by Slack's or Discord's
// rules: a message needs its text, and at most one comes each second.
type room struct {
	mu       sync.Mutex
	messages []string
	last     time.Time
	// status, if set, answers every post.
	status int
}

func (c *room) RoundTrip(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var body struct {
		Text, Content string
		Mentions      *struct{ Parse []string } `json:"allowed_mentions"`
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	text, valid := body.Text, body.Text != ""
	if strings.HasPrefix(r.URL.Path, "/api/") {
		text = body.Content
		valid = text != "" && utf8.RuneCountInString(text) <= 2000 && body.Mentions != nil && len(body.Mentions.Parse) == 0
	}
	w := httptest.NewRecorder()
	switch {
	case c.status != 0:
		w.WriteHeader(c.status)
	case err != nil || !valid:
		w.WriteHeader(http.StatusBadRequest)
	case time.Since(c.last) < time.Second:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		c.messages, c.last = append(c.messages, text), time.Now()
	}
	return w.Result(), nil
}

func (c *room) answer(status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status = status
}

func (c *room) read() []string {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	messages := c.messages
	c.messages = nil
	return messages
}

// inRoom runs a test on a fake clock, with a sender that posts to a room.
func inRoom(t *testing.T, address string, test func(*testing.T, *Sender, *room)) {
	synctest.Test(t, func(t *testing.T) {
		sender, err := New(Config{URL: address, Page: func() string { return "https://turns.example.com/" }}, prometheus.NewRegistry(), zap.NewNop())
		if err != nil {
			t.Fatal(err)
		}
		c := new(room)
		sender.poster.client.Transport = c
		defer sender.Close(t.Context())
		test(t, sender, c)
	})
}

func unanswered(session, turn string) events.Decision {
	return events.Decision{
		Session: session, Turn: turn, Kind: events.Close, Outcome: events.OutcomeUnanswered, Reason: events.ReasonNoAnswer,
		Explanation: "The model gave no answer.", Text: "private", Sent: []string{"private"},
	}
}

func handle(t *testing.T, s *Sender, d events.Decision) {
	t.Helper()
	if err := s.Handle(t.Context(), d); err != nil {
		t.Fatal(err)
	}
}

func TestTheURLTellsTheFormat(t *testing.T) {
	for address, want := range map[string]Format{
		"https://hooks.slack.com/services/T0/B0/x":                 Slack,
		"https://HOOKS.slack.com/triggers/T0/1/x":                  Slack,
		"https://discord.com/api/webhooks/1/x-y_z":                 Discord,
		"https://discordapp.com/api/v10/webhooks/1/x?thread_id=2":  Discord,
		"https://discord.com/api/webhooks/1/x/slack":               Discord,
		"https://hooks.slack.com.example.com/turnkeeper":           JSON,
		"https://alerts.example.com/api/webhooks/turnkeeper":       JSON,
		"https://alerts.example.com/services/turnkeeper/bot/alert": JSON,
	} {
		u, _ := url.Parse(address)
		if got := formatOf(u); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestAChannelGetsASentenceAndALinkAndIDsStayText(t *testing.T) {
	const query = "/turn?session=%3C%21channel%3E+%40everyone&%sturn=%60%2Ab%2A%0A"
	for address, want := range map[string]string{
		slackURL: "Chat `&lt;!channel&gt; @everyone`, turn `\\x60*b*\\n`. <https://turns.example.com" +
			strings.Replace(query, "%st", "amp;t", 1) + "|Open the turn>",
		discordURL + "/slack": "Chat `<!channel> @everyone`, turn `\\x60*b*\\n`. [Open the turn](<https://turns.example.com" +
			strings.Replace(query, "%st", "t", 1) + ">)",
	} {
		inRoom(t, address, func(t *testing.T, s *Sender, c *room) {
			handle(t, s, unanswered("<!channel> @everyone", "`*b*\n"))
			want = "Turnkeeper: A turn ended with no answer. The model gave no answer.\n" + want
			if got := c.read(); len(got) != 1 || got[0] != want {
				t.Errorf("got %q\nwant %q", got, want)
			}
		})
	}
}

func TestAStormIsSummedUpAndEveryAlertIsCounted(t *testing.T) {
	summed := regexp.MustCompile(`(\d+) more alerts? in`)
	for _, address := range []string{slackURL, discordURL} {
		inRoom(t, address, func(t *testing.T, s *Sender, c *room) {
			const alerts = 3600
			long := strings.Repeat("é", events.MaxIDBytes/2-2) // It makes the longest link.
			for i := range alerts {
				handle(t, s, unanswered(fmt.Sprint(long, i%7), long))
				time.Sleep(time.Second)
			}
			time.Sleep(2 * maxPeriod)
			messages, told := c.read(), 0
			for _, message := range messages {
				n := 1
				if match := summed.FindStringSubmatch(message); match != nil {
					n, _ = strconv.Atoi(match[1])
				}
				told += n
			}
			if told != alerts || len(messages) > 25 {
				t.Errorf("an hour's %d alerts made %d messages, which tell of %d", alerts, len(messages), told)
			}

			handle(t, s, unanswered("calm", "t"))
			if got := c.read(); len(got) != 1 || !strings.Contains(got[0], "`calm`") {
				t.Errorf("after the storm: %q", got)
			}
		})
	}
}

func TestClosingPostsWhatWasHeld(t *testing.T) {
	inRoom(t, slackURL, func(t *testing.T, s *Sender, c *room) {
		for i := range burst + 4 {
			handle(t, s, unanswered("s", strconv.Itoa(i)))
		}
		if got := c.read(); len(got) != burst+1 || !strings.Contains(got[burst], "summed up") {
			t.Errorf("before: %q", got)
		}
		s.Close(t.Context())
		if got := c.read(); len(got) != 1 || !strings.Contains(got[0], "3 more alerts in 1 chat: 3 × `close:unanswered/no_answer`") {
			t.Errorf("at the close: %q", got)
		}
	})
}

func TestAChannelThatRefusesLosesNoAlert(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
		inRoom(t, slackURL, func(t *testing.T, s *Sender, c *room) {
			c.answer(status)
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			if s.Handle(ctx, unanswered("s", "t")) == nil {
				t.Errorf("status %d: the alert counts as handled", status)
			}
			c.answer(0)
			handle(t, s, unanswered("s", "t"))
			if got := c.read(); len(got) != 1 {
				t.Errorf("status %d, then mended: %q", status, got)
			}
		})
	}
}
