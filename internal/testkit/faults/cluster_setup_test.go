//go:build faults && linux

package faults

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

const (
	nodes      = 3
	partitions = 6
	password   = "not-for-logs"
)

// cluster is the example configuration, running: three nats-server processes
// and three instances.
type cluster struct {
	t         *testing.T
	urls      string
	env       map[string][]string
	servers   map[string]*proctest.Child
	instances []*proctest.Process
	// stores holds the servers' folders.
	stores []string
}

func startCluster(t *testing.T, policy string) *cluster {
	c := &cluster{t: t, env: map[string][]string{}, servers: map[string]*proctest.Child{}}
	proctest.Binary(t) // Nothing slow may come between choosing ports and using them.
	proctest.Build(t, natsServer)
	addresses := freeAddresses(t, 2*nodes)
	var shared []string
	for _, user := range []string{"ROUTE", "SERVICE", "RUNTIME", "OPERATOR"} {
		shared = append(shared, user+"_PASSWORD="+password)
	}
	for n, route := range addresses[nodes:] {
		shared = append(shared, fmt.Sprintf("ROUTE_%d=nats://route:%s@%s", n+1, password, route))
	}
	for n := range nodes {
		name := fmt.Sprint("n", n+1)
		c.stores = append(c.stores, t.TempDir())
		c.env[name] = append([]string{
			"NODE=" + name, "STORE='" + c.stores[n] + "'", "CLIENT_ADDRESS=" + addresses[n], "ROUTE_ADDRESS=" + addresses[nodes+n],
		}, shared...)
		c.startServer(name)
	}
	c.urls = "nats://" + strings.Join(addresses[:nodes], ",nats://")

	policyFile := filepath.Join(t.TempDir(), "policy.toml")
	if err := os.WriteFile(policyFile, []byte(policy), 0o600); err != nil {
		t.Fatal(err)
	}
	for range nodes {
		c.instances = append(c.instances, proctest.Serve(t, "--policy", policyFile,
			"--nats", strings.ReplaceAll(c.urls, "//", "//service:"+password+"@"),
			"--replicas", fmt.Sprint(nodes), "--partitions", fmt.Sprint(partitions)))
	}
	c.awaitBalance()
	return c
}

const natsServer = "github.com/nats-io/nats-server/v2"

func (c *cluster) startServer(name string) {
	c.servers[name] = proctest.Run(c.t, c.env[name], proctest.Build(c.t, natsServer), "-c", "../../../examples/cluster/nats.conf")
}

func (c *cluster) connect(user string, options ...nats.Option) *nats.Conn {
	conn, err := nats.Connect(c.urls, append(options, nats.UserInfo(user, password),
		nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond), nats.Timeout(proctest.Patience))...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(conn.Close)
	return conn
}

// awaitBalance waits until every instance has its share of the partitions.
func (c *cluster) awaitBalance() {
	c.t.Helper()
	proctest.Eventually(c.t, func() error {
		for i, instance := range c.instances {
			if owned := instance.Metric("turnkeeper_partitions_owned"); owned != partitions/nodes {
				return fmt.Errorf("instance %d owns %v partitions", i, owned)
			}
		}
		return nil
	})
}

// busiestLeader returns the server that leads the most streams, once all of
// their replicas are current.
func (c *cluster) busiestLeader() (name string) {
	c.t.Helper()
	js, err := jetstream.New(c.connect("service", nats.CustomInboxPrefix("turnkeeper.inbox")))
	if err != nil {
		c.t.Fatal(err)
	}
	proctest.Eventually(c.t, func() error {
		led := map[string]int{}
		streams := js.ListStreams(c.t.Context())
		for info := range streams.Info() {
			if state, _ := json.Marshal(info.Cluster); info.Cluster.Leader == "" || strings.Contains(string(state), `"offline":true`) {
				return fmt.Errorf("stream %s is not settled: %s", info.Config.Name, state)
			}
			if led[info.Cluster.Leader]++; led[info.Cluster.Leader] > led[name] {
				name = info.Cluster.Leader
			}
		}
		return streams.Err()
	})
	return name
}

func freeAddresses(t *testing.T, n int) []string {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}
