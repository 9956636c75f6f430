//go:build faults && linux

package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

func TestClusterKeepsWriting(t *testing.T) {
	c := startCluster(t, "")
	load := startLoad(t, c.connect("runtime"), 24)
	// inflict measures the longest that any request waits because of a fault.
	inflict := func(name string, limit time.Duration, fault, repair func()) {
		c.awaitBalance()
		load.progress()
		fault()
		pause := load.progress().Round(time.Millisecond)
		repair()
		t.Logf("%s: writes resumed within %v", name, pause)
		if *full && pause > limit {
			t.Errorf("%s: the limit is %v", name, limit)
		}
	}
	for _, instance := range c.instances[:sized(1, nodes)] {
		inflict("clean stop", time.Second, func() { instance.Stop() }, instance.Restart)
		inflict("instance killed", 10*time.Second, func() { instance.Kill() }, instance.Restart)
		// The load goes on only when the paused owner's leases have run out.
		inflict("owner paused", 10*time.Second, func() { instance.Signal(syscall.SIGSTOP) }, func() { instance.Signal(syscall.SIGCONT) })
		leader := c.busiestLeader()
		inflict("NATS leader killed", 10*time.Second, c.servers[leader].Kill, func() { c.startServer(leader) })
	}
	c.awaitBalance()
	load.verify()
	for _, instance := range c.instances {
		if strings.Contains(instance.Output(), password) {
			t.Errorf("a password is in the log:\n%s", instance.Output())
		}
	}
}

func TestNewOwnerIssuesPendingStallAlertOnce(t *testing.T) {
	c := startCluster(t, "stall_after = '4s'\nact_limit = '2s'")
	conn := c.connect("runtime")
	var mu sync.Mutex
	published := map[events.Key]int{}
	if _, err := conn.Subscribe(subjects.Decisions("", "", ""), func(msg *nats.Msg) {
		var d events.Decision
		if events.Unmarshal(msg.Data, &d) == nil && isStall(d) {
			mu.Lock()
			defer mu.Unlock()
			published[d.Key()]++
		}
	}); err != nil {
		t.Fatal(err)
	}
	var keys []events.Key
	for n := range 5 * partitions {
		key := events.Key{Session: fmt.Sprint("chat-", n), Turn: "t"}
		keys = append(keys, key)
		if _, err := submit(conn, key,
			events.Event{Type: events.TurnStarted},
			events.Event{Type: events.ResponseEnded, Attempt: "a", Response: "r", Stop: events.StopToolUse, Calls: new(1)},
			events.Event{Type: events.SendFinished, Attempt: "a", Send: "s", Final: new(false), Text: "On it.", Status: events.StatusDelivered},
		); err != nil {
			t.Fatal(err)
		}
	}
	// The paused owner wakes with the same timers due, and must not fire them.
	killed, paused := c.instances[0], c.instances[1]
	killed.Kill()
	paused.Signal(syscall.SIGSTOP)
	eachHasOneAlert := func() error {
		for _, key := range keys {
			turn, err := readTurn(conn, key)
			if err != nil {
				return err
			}
			alerts := len(slices.DeleteFunc(turn.Decisions, func(d events.Decision) bool { return !isStall(d) }))
			mu.Lock()
			heard := published[key]
			mu.Unlock()
			if alerts != 1 || heard > 1 {
				return fmt.Errorf("%v has %d stall alerts, published %d times", key, alerts, heard)
			}
		}
		return nil
	}
	proctest.Eventually(t, eachHasOneAlert)
	paused.Signal(syscall.SIGCONT)
	killed.Restart()
	c.awaitBalance()
	time.Sleep(3 * time.Second) // Past act_limit, when the last owners' timers may fire.
	if err := eachHasOneAlert(); err != nil {
		t.Error(err)
	}
}

func isStall(d events.Decision) bool {
	return d.Kind == events.Alert && d.Reason == events.ReasonStalled
}

func TestExampleConfinesRuntimes(t *testing.T) {
	c := startCluster(t, "")
	refused := make(chan error, 1)
	conn := c.connect("runtime", nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refused <- err }))
	expectRefusal := func(subject string, err error) {
		t.Helper()
		if err == nil {
			select {
			case err = <-refused:
			case <-time.After(proctest.Patience):
			}
		}
		if !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("%s: got %v, want a permissions violation", subject, err)
		}
	}
	for _, subject := range []string{"$JS.API.STREAM.LIST", "$KV.turnkeeper_state.x", subjects.Decisions("r", "s", "t"), subjects.Import("s")} {
		expectRefusal(subject, conn.Publish(subject, nil))
	}
	for _, subject := range []string{">", "turnkeeper.inbox.>", subjects.Submit("")} {
		_, err := conn.SubscribeSync(subject)
		expectRefusal(subject, err)
	}
	if _, err := c.connect("operator").Request("$SRV.PING.turnkeeper", nil, proctest.Patience); err != nil {
		t.Errorf("an operator cannot discover the service: %v", err)
	}
}
