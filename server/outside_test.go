package server_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

func startOutsideNATS(t *testing.T, configure func(*natsd.Options)) *natsd.Server {
	options := &natsd.Options{Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(), AuthTimeout: 60}
	configure(options)
	ns, err := natsd.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	ns.Start()
	t.Cleanup(func() {
		ns.Shutdown()
		ns.WaitForShutdown()
	})
	if !ns.ReadyForConnections(proctest.Patience) {
		t.Fatal("nats-server did not start")
	}
	return ns
}

func TestNotReadyWhenSubscriptionsAreRefused(t *testing.T) {
	deny := func(subject string) func(*natsd.Options) {
		return func(o *natsd.Options) {
			o.Users = []*natsd.User{{Username: "u", Password: "p", Permissions: &natsd.Permissions{Subscribe: &natsd.SubjectPermission{Deny: []string{subject}}}}}
		}
	}
	for want, configure := range map[string]func(*natsd.Options){
		"turnkeeper.submit":     deny("turnkeeper.submit.*"),
		"turnkeeper.peer":       deny("turnkeeper.peer.>"),
		"maximum subscriptions": func(o *natsd.Options) { o.MaxSubs = 12 },
	} {
		core, logs := observer.New(zap.InfoLevel)
		s, err := server.Start(t.Context(), server.Config{Dir: t.TempDir(), Log: zap.New(core), NATS: &server.NATS{
			URL: startOutsideNATS(t, configure).ClientURL(), Options: []nats.Option{nats.UserInfo("u", "p"), nats.Timeout(proctest.Patience)},
		}})
		if err == nil {
			_ = s.Close(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) || logs.FilterMessage("ready").Len() > 0 {
			t.Errorf("want an error about %q, and no ready; got %v", want, err)
		}
	}
}

func TestTheLogGoesToTheDomainOfAContext(t *testing.T) {
	hub := startOutsideNATS(t, func(o *natsd.Options) {
		o.ServerName, o.JetStreamDomain, o.LeafNode.Host, o.LeafNode.Port = "hub", "hub", "127.0.0.1", natsd.RANDOM_PORT
	})
	ports, err := hub.Varz(nil)
	if err != nil {
		t.Fatal(err)
	}
	leaf := startOutsideNATS(t, func(o *natsd.Options) {
		o.ServerName, o.JetStreamDomain = "leaf", "leaf"
		o.LeafNode.Remotes = []*natsd.RemoteLeafOpts{{URLs: []*url.URL{{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", ports.LeafNode.Port)}}}}
	})
	saved := filepath.Join(t.TempDir(), "context.json")
	if err := os.WriteFile(saved, fmt.Appendf(nil, `{"url":%q,"jetstream_domain":"hub"}`, leaf.ClientURL()), 0o600); err != nil {
		t.Fatal(err)
	}
	s := servertest.Start(t, servertest.Options{Configure: func(c *server.Config) { c.NATS = &server.NATS{Context: saved} }})
	closeUnanswered(t, s, "t")
	s.AwaitClose("s", "t")
	for ns, want := range map[*natsd.Server]bool{hub: true, leaf: false} {
		if info, err := ns.Jsz(nil); err != nil || info.Streams > 0 != want {
			t.Errorf("%s has %+v, %v", ns.Name(), info, err)
		}
	}
}
