package store

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// setVersion rewrites the layout in the bucket and in the streams.
func setVersion(t *testing.T, nc *nats.Conn, bucket int, streams ...int) {
	js, ctx := must(jetstream.New(nc)), t.Context()
	state := must(js.KeyValue(ctx, config.name("state")))
	l := must(parseLayout(string(must(state.Get(ctx, layoutKey)).Value())))
	l.Version = bucket
	must(state.PutString(ctx, layoutKey, l.String()))
	for n, version := range streams {
		stored := must(js.Stream(ctx, config.streamName(n))).CachedInfo().Config
		l.Version = version
		stored.Metadata[layoutKey] = l.String()
		must(js.UpdateStream(ctx, stored))
	}
}

func versions(t *testing.T, nc *nats.Conn) (found [3]int) {
	js, ctx := must(jetstream.New(nc)), t.Context()
	found[0] = must(parseLayout(string(must(must(js.KeyValue(ctx, config.name("state"))).Get(ctx, layoutKey)).Value()))).Version
	for n := range 2 {
		found[n+1] = must(parseLayout(must(js.Stream(ctx, config.streamName(n))).CachedInfo().Config.Metadata[layoutKey])).Version
	}
	return found
}

func TestUpgradeGoesOnFromAnyStep(t *testing.T) {
	nc, c := connect(t), Config{Subjects: config.Subjects, Partitions: 2, Alone: true}
	id := must(Open(t.Context(), nc, c)).Logs[0].ID
	for _, cut := range [][]int{{1, 1, 1}, {2, 1, 1}, {2, 2, 1}} {
		setVersion(t, nc, cut[0], cut[1:]...)
		if s := must(Open(t.Context(), nc, c)); s.Logs[0].ID != id || versions(t, nc) != [3]int{2, 2, 2} {
			t.Fatalf("from %v the versions became %v", cut, versions(t, nc))
		}
	}
	setVersion(t, nc, Version+1)
	if _, err := Open(t.Context(), nc, c); !errors.Is(err, ErrVersion) {
		t.Fatalf("got %v", err)
	}
}

func TestUpgradeWaitsForOlderInstances(t *testing.T) {
	nc, c := connect(t), Config{Subjects: config.Subjects, Partitions: 2}
	must(Open(t.Context(), nc, c))
	setVersion(t, nc, 1, 1, 1)
	opened := make(chan error)
	go func() {
		_, err := Open(t.Context(), nc, c)
		opened <- err
	}()
	for {
		select {
		case err := <-opened:
			if !errors.Is(err, ErrOlderInstance) || versions(t, nc) != [3]int{1, 1, 1} {
				t.Fatalf("got %v, and the versions %v", err, versions(t, nc))
			}
			return
		case <-time.After(10 * time.Millisecond):
			_ = nc.Publish(string(c.Subjects)+format1Heartbeats, nil)
		}
	}
}

func serve(t *testing.T, conf string) *server.Server {
	dir := t.TempDir()
	path := filepath.Join(dir, "nats.conf")
	if err := os.WriteFile(path, []byte("listen: 127.0.0.1:-1\n"+strings.ReplaceAll(conf, "DIR", dir)), 0o600); err != nil {
		t.Fatal(err)
	}
	options := must(server.ProcessConfigFile(path))
	options.NoSigs, options.NoLog = true, true
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s
}

func TestAccountThatRequiresMaxBytes(t *testing.T) {
	s := serve(t, `jetstream {store_dir: "DIR", max_file: 4GB}
		accounts {A {jetstream {max_bytes_required: true, max_file: 2GB}, users [{user: a, password: a}]}}`)
	nc := must(nats.Connect(s.ClientURL(), nats.UserInfo("a", "a")))
	defer nc.Close()
	archived(t, nc)
	must(Open(t.Context(), nc, config))
}

func TestDomainBehindALeafNode(t *testing.T) {
	hub := serve(t, `jetstream {store_dir: "DIR", domain: hub}, leafnodes {listen: "127.0.0.1:-1"}`)
	port := must(hub.Varz(nil)).LeafNode.Port
	leaf := serve(t, `leafnodes {remotes [{url: "nats://127.0.0.1:`+strconv.Itoa(port)+`"}]}`)
	nc := must(nats.Connect(leaf.ClientURL()))
	defer nc.Close()
	config.Domain = "hub"
	defer func() { config.Domain = "" }()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		s, err := Open(t.Context(), nc, config)
		if err == nil {
			must(s.Logs[0].Last(t.Context()))
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	if s := must(archived(t, nc).Verify(t.Context())); s.Commits != 60 {
		t.Fatalf("got %+v", s)
	}
}
