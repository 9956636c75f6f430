package netconf

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/turnkeeper/turnkeeper/events"
)

func TestEachWayToSignIn(t *testing.T) {
	key, _ := nkeys.CreateUser()
	public, _ := key.PublicKey()
	seed, _ := key.Seed()
	ns, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, AuthTimeout: 60,
		Users: []*server.User{{Username: "me", Password: "s3cret"}}, Nkeys: []*server.NkeyUser{{Nkey: public}},
	})
	if err != nil {
		t.Fatal(err)
	}
	ns.Start()
	defer ns.Shutdown()
	if !ns.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	host := ns.Addr().String()

	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	save := func(name, text string) string {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	save("nats/context/work.json", fmt.Sprintf(`{"url":%q,"user":"me","password":"s3cret"}`, host))
	save("nats/context.txt", "work")

	for name, c := range map[string]struct {
		NATS
		want error
	}{
		"password":            {NATS{URL: host, User: "me", Password: "s3cret"}, nil},
		"password in the URL": {NATS{URL: "nats://me:s3cret@" + host}, nil},
		"nkey":                {NATS{URL: host, NKey: save("seed", string(seed))}, nil},
		"context":             {NATS{Context: "work"}, nil},
		"flag over context":   {NATS{Context: "work", User: "me", Password: "wrong"}, events.ErrUnauthorized},
		"unasked context":     {NATS{URL: host}, events.ErrUnauthorized},
	} {
		conn, err := c.Connect("test", nats.Timeout(time.Minute))
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		conn.Close()
	}

	ns.Shutdown()
	for _, url := range []string{
		"nats://me:s3cret@%s", "s3cret@%s", "nats://me:s3cret%%@%s", "nats://me:s3cret,x@%s", "nats://s3cret/x@%s",
	} {
		c := NATS{URL: fmt.Sprintf(url, host)}
		if _, err := c.Connect("test", nats.SkipHostLookup(), nats.SetCustomDialer(refusing{})); err == nil || strings.Contains(err.Error()+c.String(), "s3cret") {
			t.Errorf("%s is shown as %s, and fails with %v", c.URL, c, err)
		}
	}
}

func TestFailureGivesANextStep(t *testing.T) {
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	secure := web.TLS.Clone()
	secure.ClientAuth = tls.RequireAnyClientCert
	ns, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, TLSConfig: secure, TLSTimeout: 60})
	if err != nil {
		t.Fatal(err)
	}
	ns.Start()
	defer ns.Shutdown()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	err = os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600)
	if err != nil || !ns.ReadyForConnections(time.Minute) {
		t.Fatalf("the server did not start: %v", err)
	}
	for want, c := range map[string]struct {
		NATS
		patience time.Duration
	}{
		"--tlsca":   {NATS{URL: ns.Addr().String()}, time.Minute},
		"--tlscert": {NATS{URL: ns.Addr().String(), CA: authority}, time.Minute},
		"4222":      {NATS{URL: web.Listener.Addr().String()}, time.Millisecond},
	} {
		// The dialer is given apart, so that patience bounds only what follows the dial.
		if _, err := c.Connect("test", nats.Timeout(c.patience), nats.SetCustomDialer(new(net.Dialer))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %s", err, want)
		}
	}
}

// refusing keeps a piece of a mangled URL from being dialled as a host.
type refusing struct{}

func (refusing) Dial(string, string) (net.Conn, error) { return nil, errors.New("connection refused") }
