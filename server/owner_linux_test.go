package server_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// otherUser makes connections that belong to another user of the machine.
type otherUser struct{ t *testing.T }

func asOtherUser(t *testing.T) otherUser {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	return otherUser{t}
}

// Dial changes the user of one thread, whose sockets are then that user's.
func (otherUser) Dial(network, address string) (net.Conn, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := syscall.Setfsuid(54321); err != nil {
		return nil, err
	}
	conn, err := net.Dial(network, address)
	return conn, errors.Join(err, syscall.Setfsuid(0))
}

func (u otherUser) want(status int, mention, method, url, token string) {
	u.t.Helper()
	request, _ := http.NewRequest(method, url, strings.NewReader(unanswered))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(_ context.Context, network, address string) (net.Conn, error) { return u.Dial(network, address) },
	}).RoundTrip(request)
	if err != nil {
		u.t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), mention) {
		u.t.Errorf("%s %s: got %d %.200s, want %d", method, url, response.StatusCode, body, status)
	}
}

func (u otherUser) connect(url, token string) error {
	conn, err := nats.Connect(url, nats.SetCustomDialer(u), nats.Token(token), nats.Timeout(proctest.Patience))
	conn.Close()
	return err
}

func TestWithoutATokenOtherUsersGetOnlyHealthAndMetrics(t *testing.T) {
	other, s := asOtherUser(t), servertest.Start(t, servertest.Options{})
	for _, path := range []string{"/", "/v1/turns", "/v1/stream", "/v1/decisions/feed"} {
		other.want(http.StatusForbidden, "TURNKEEPER_TOKEN", http.MethodGet, s.HTTPURL()+path, "")
	}
	other.want(http.StatusForbidden, "TURNKEEPER_TOKEN", http.MethodPost, s.HTTPURL()+"/v1/events", "")
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		other.want(http.StatusOK, "", http.MethodGet, s.HTTPURL()+path, "")
	}
	if err := other.connect(s.NATSURL(), ""); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("NATS: got %v", err)
	}
	s.Connect()
	closeUnanswered(t, s, "the owner's")
}

func TestATokenLetsOtherUsersIn(t *testing.T) {
	other, s := asOtherUser(t), servertest.Start(t, servertest.Options{Token: "s3cret"})
	other.want(http.StatusOK, "", http.MethodPost, s.HTTPURL()+"/v1/events", "s3cret")
	if err := other.connect(s.NATSURL(), "s3cret"); err != nil {
		t.Error(err)
	}
}

func TestTheTokenAloneDoesNotLetACallerErase(t *testing.T) {
	other, s := asOtherUser(t), servertest.Start(t, servertest.Options{Token: "s3cret"})
	other.want(http.StatusForbidden, "operator", http.MethodDelete, s.HTTPURL()+"/v1/sessions/chat", "s3cret")
	owner := proctest.At(t, s.NATSURL(), s.HTTPURL(), "s3cret")
	if status, body := owner.Do(http.MethodDelete, "/v1/sessions/chat", "", nil); status != http.StatusOK {
		t.Errorf("the owner got %d %s", status, body)
	}
	if status, _ := owner.Do(http.MethodDelete, "/v1/sessions/chat", "", map[string]string{"X-Forwarded-For": "192.0.2.1"}); status != http.StatusForbidden {
		t.Errorf("the owner's proxy got %d", status)
	}

	conn, err := nats.Connect(s.NATSURL(), nats.SetCustomDialer(other), nats.Token("s3cret"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := errors.Join(conn.Publish("turnkeeper.forget", []byte(`{"session":"chat"}`)), conn.Flush(), conn.LastError()); !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("NATS: got %v", err)
	}
}

func TestThePageOfFilesIsItsOwnersAlone(t *testing.T) {
	other := asOtherUser(t)
	show := func(env ...string) (address string) {
		child := proctest.Run(t, append(env, "TMPDIR="+t.TempDir()), proctest.Binary(t), "replay", "--web", "../testdata/scenarios/work-beside-progress.jsonl")
		proctest.Eventually(t, func() error {
			if address = regexp.MustCompile(`http://127\.0\.0\.1:\d+/?\s?`).FindString(child.Output()); address == "" {
				return errors.New("no address in: " + child.Output())
			}
			return nil
		})
		address = strings.TrimSpace(address)
		if status, body := proctest.At(t, "", address, "").Get(""); status != http.StatusOK {
			t.Errorf("the owner got %d %s", status, body)
		}
		return address
	}
	other.want(http.StatusForbidden, "TURNKEEPER_TOKEN", http.MethodGet, show(), "")
	shared := show("TURNKEEPER_TOKEN=s3cret")
	other.want(http.StatusUnauthorized, "token", http.MethodGet, shared, "wrong")
	other.want(http.StatusOK, "", http.MethodGet, shared, "s3cret")
}
