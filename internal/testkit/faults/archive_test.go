//go:build faults && linux

package faults

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/disktest"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

const secret = "a thing said in confidence"

// confide stores a turn with the secret, and then enough to have it archived.
func confide(t *testing.T, conn *nats.Conn, session string) {
	t.Helper()
	for i := range 20 {
		text := secret + strings.Repeat(rand.Text(), 9000)
		_, err := submit(conn, events.Key{Session: session, Turn: fmt.Sprint(i)},
			events.Event{Type: events.TurnStarted}, events.Event{Type: events.SendStarted, Send: "s", Final: new(true), Text: text})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// forget asks until the answer comes in time, which it does once all is erased.
func forget(conn *nats.Conn, session string) error {
	_, err := ask[events.ForgetAnswer](conn, subjects.Forget(), events.ForgetRequest{Session: session})
	return err
}

func wantErased(t *testing.T, dirs ...string) {
	t.Helper()
	proctest.Eventually(t, func() error {
		if paths := disktest.Holding(secret, dirs...); len(paths) > 0 {
			return fmt.Errorf("the secret is still in %v", paths)
		}
		return nil
	})
}

func TestKillsWhileArchivingAndErasingLoseNothingElse(t *testing.T) {
	service := proctest.Serve(t)
	conn := service.Connect()
	load := startLoad(t, conn, 4)
	pauses := mathrand.New(mathrand.NewPCG(1, 1))
	for round := range sized(2, 12) {
		session := fmt.Sprint("person-", round)
		confide(t, conn, session)
		forgotten := make(chan error, 1)
		go func() { forgotten <- forget(conn, session) }()
		for range 3 {
			time.Sleep(time.Duration(pauses.Int64N(int64(900 * time.Millisecond))))
			service.Restart()
		}
		if err := <-forgotten; err != nil {
			t.Fatal(err)
		}
	}
	load.verify()
	service.Stop()
	wantErased(t, service.Dir())
	if verify := proctest.Run(t, nil, proctest.Binary(t), "verify", "--data", service.Dir()); verify.Wait() != 0 {
		t.Fatal(verify.Output())
	}
}

func TestForgetReachesEveryReplicaAndInstance(t *testing.T) {
	c := startCluster(t, "")
	runtime := c.connect("runtime")
	load := startLoad(t, runtime, 2)
	confide(t, runtime, "person")
	absent := c.instances[0]
	absent.Stop()
	if err := forget(c.connect("operator"), "person"); err != nil {
		t.Fatal(err)
	}
	absent.Restart()
	dirs := c.stores
	for _, instance := range c.instances {
		dirs = append(dirs, instance.Dir())
	}
	load.verify()
	wantErased(t, dirs...)
}

func TestKilledUpgradeOpensWhole(t *testing.T) {
	const fixture = "../../../testdata/format-1/"
	service := proctest.Serve(t)
	for round := range sized(3, 40) {
		service.Kill()
		if err := errors.Join(os.RemoveAll(service.Dir()), os.CopyFS(service.Dir(), os.DirFS(fixture+"data"))); err != nil {
			t.Fatal(err)
		}
		upgrading := proctest.Run(t, nil, proctest.Binary(t), "serve", "--data", service.Dir(), "--http", proctest.AnyPort, "--nats-listen", proctest.AnyPort)
		// The old index goes just before the layout changes.
		for old, _ := os.Stat(filepath.Join(service.Dir(), "index", "index.db")); !upgrading.Exited(); time.Sleep(100 * time.Microsecond) {
			if now, err := os.Stat(filepath.Join(service.Dir(), "index", "index.db")); err != nil || now.Size() != old.Size() || strings.Contains(upgrading.Output(), "rebuilding") {
				break
			}
		}
		time.Sleep(time.Duration(round*round) * 50 * time.Microsecond)
		upgrading.Kill()
		service.Restart()
		counts, err := ask[events.Counts](service.Connect(), subjects.Query(events.QueryCounts), events.CountsQuery{})
		want, _ := os.ReadFile(fixture + "turns.jsonl")
		if err != nil || counts.Turns != strings.Count(string(want), "\n") {
			t.Fatalf("round %d: got %+v, %v", round, counts, err)
		}
	}
}
