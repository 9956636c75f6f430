package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

func TestServeSaysWhyItCannotStart(t *testing.T) {
	running := servertest.Start(t, servertest.Options{})
	httpAddr, natsAddr := strings.TrimPrefix(running.HTTPURL(), "http://"), strings.TrimPrefix(running.NATSURL(), "nats://")
	for _, c := range [][]string{
		{"in use by another Turnkeeper", "--data", running.Dir()},
		{"choose another address with --http", "--http", httpAddr},
		{"use it with --nats nats://" + natsAddr, "--nats-listen", natsAddr},
		{"TURNKEEPER_TOKEN", "--http", ":0"},
		{"TURNKEEPER_TOKEN", "--nats-listen", "0.0.0.0:0"},
		{"a host and port", "--http", "7470"},
		{"takes --auth-token", "--token", "s3cret"},
		{"--listen-key", "--listen-cert", "missing.pem"},
		{"missing.toml", "--policy", "missing.toml"},
		{"such as 30d", "--retain", "month"},
		{"needs a cluster", "--replicas", "3"},
		{"must be a URL", "--webhook", "hooks/s3cret"},
		{"must be a URL", "--otlp", "localhost:4318"},
		{"a prefix is", "--prefix", "a.*"},
	} {
		env := []string{"TURNKEEPER_DATA=" + t.TempDir(), "TURNKEEPER_HTTP=127.0.0.1:0", "TURNKEEPER_NATS_LISTEN=127.0.0.1:0"}
		child := proctest.Run(t, env, proctest.Binary(t), append([]string{"serve"}, c[1:]...)...)
		if code, out := child.Wait(), child.Output(); code != 2 || !strings.Contains(out, c[0]) || strings.Contains(out, "s3cret") {
			t.Errorf("%v: want %q, got exit code %d and %s", c[1:], c[0], code, out)
		}
	}
}

func TestOutsideNATSMustFit(t *testing.T) {
	other, stopped := servertest.Start(t, servertest.Options{}), servertest.Start(t, servertest.Options{})
	stopped.Stop()
	for dir, want := range map[string]string{t.TempDir(): "cannot be shared", stopped.Dir(): "holds the log of an embedded server"} {
		_, err := server.Start(t.Context(), server.Config{Dir: dir, NATS: &server.NATS{URL: other.NATSURL()}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestHelpShowsNoSecret(t *testing.T) {
	env := []string{"TURNKEEPER_TOKEN=s3cret", "TURNKEEPER_WEBHOOK=s3cret", "NATS_PASSWORD=s3cret", "NATS_URL=s3cret"}
	if child := proctest.Run(t, env, proctest.Binary(t), "serve", "--help"); child.Wait() != 0 || strings.Contains(child.Output(), "s3cret") {
		t.Error(child.Output())
	}
}

func TestSIGTERMAnswersWhatWasSent(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	p := proctest.Serve(t)
	conn := p.Connect()
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		t.Fatal(err)
	}
	const submits = 500
	err = conn.PublishRequest(events.DefaultSubjects.Query(events.QueryStream), answers.Subject, []byte(`{"session":"quiet","cursor":"now","wait":"30s"}`))
	for range submits {
		err = errors.Join(err, conn.PublishRequest(events.DefaultSubjects.Submit("s"), answers.Subject, []byte(unanswered)))
	}
	if err = errors.Join(err, conn.Flush()); err != nil {
		t.Fatal(err)
	}
	p.Stop()
	for n := range submits + 1 {
		if _, err := answers.NextMsg(proctest.Patience); err != nil {
			t.Fatalf("after %d answers: %v", n, err)
		}
	}
	if log := p.Output(); strings.Contains(log, "private") || strings.Contains(log, `"level":"error"`) {
		t.Errorf("a clean run logged:\n%s", log)
	}
}

func TestTokenAndTLSGuardBothListeners(t *testing.T) {
	cert, key, client := certificate(t)
	p := proctest.Serve(t, "--auth-token", "s3cret", "--listen-cert", cert, "--listen-key", key)
	for path, want := range map[string]int{"/v1/turns": 401, "/metrics": 401, "/": 401, "/readyz": 200} {
		for url, want := range map[string]int{p.HTTPURL(): want, strings.Replace(p.HTTPURL(), "//", "//me:s3cret@", 1): 200} {
			resp, err := client.Get(url + path)
			if err != nil {
				t.Fatal(err)
			}
			if resp.Body.Close(); resp.StatusCode != want || resp.TLS == nil {
				t.Errorf("%s%s: got %d, want %d", url, path, resp.StatusCode, want)
			}
		}
	}
	patient := nats.Timeout(proctest.Patience)
	if _, err := (netconf.NATS{URL: p.NATSURL(), CA: cert}).Connect("test", patient); !errors.Is(err, events.ErrUnauthorized) {
		t.Errorf("NATS without the token: %v", err)
	}
	conn, err := netconf.NATS{URL: p.NATSURL(), CA: cert, Token: "s3cret"}.Connect("test", patient)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Request(events.DefaultSubjects.Query(events.QueryTurns), nil, proctest.Patience); err != nil || !conn.TLSRequired() {
		t.Errorf("NATS with the token: %v", err)
	}
	if strings.Contains(p.Output(), "s3cret") {
		t.Errorf("the token is in the log:\n%s", p.Output())
	}
}

// certificate saves the one that net/http has for tests, and returns a client that trusts it.
func certificate(t *testing.T) (certFile, keyFile string, client *http.Client) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}
	return save("CERTIFICATE", server.Certificate().Raw), save("PRIVATE KEY", key), &http.Client{Transport: transport}
}

func TestForeignPagesAndNamesAreRefused(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	for _, headers := range []map[string]string{{"Host": "site.example"}, {"Origin": "https://site.example"}} {
		for path, method := range map[string]string{"/v1/events": http.MethodPost, "/v1/turns": http.MethodGet, "/": http.MethodGet} {
			if status, body := proctest.At(t, "", s.HTTPURL(), "").Do(method, path, unanswered, headers); status != http.StatusForbidden {
				t.Errorf("%s with %v: got %d %s", path, headers, status, body)
			}
		}
	}
}

func TestCloseLeavesNothingRunning(t *testing.T) {
	before := goleak.IgnoreCurrent()
	s := servertest.Start(t, servertest.Options{})
	closeUnanswered(t, s, "t")
	s.Stop()
	proctest.Eventually(t, func() error { return goleak.Find(before) })
}
