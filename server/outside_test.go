package server_test

import (
	"strings"
	"testing"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server"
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
