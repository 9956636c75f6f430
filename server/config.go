package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
	"github.com/turnkeeper/turnkeeper/settlement"
)

const minWorkerTimeout = 100 * time.Millisecond

var pageURL = regexp.MustCompile(`^https?://[^\s/?#@]+/?$`)

// Config sets up a service. Only Dir is required. Each field is a flag of
// `turnkeeper serve`, and errors name the flag.
type Config struct {
	// Dir is the data folder. It is made if need be.
	Dir string
	// Policies are the budgets and time limits for new turns. The default is
	// [settlement.DefaultPolicies].
	Policies *settlement.Policies
	// WorkerTimeout is how long a worker may send no heartbeat before it is lost.
	// The default is [events.DefaultWorkerTimeout].
	WorkerTimeout time.Duration
	// Retain, if set, is how long a closed turn is kept.
	Retain time.Duration
	// Log defaults to none.
	Log *zap.Logger

	// HTTP is an address for the HTTP API and the web page, such as
	// "127.0.0.1:7470". NATSListen is one for the embedded NATS server. Port 0
	// picks a free port, and an empty address opens none.
	HTTP, NATSListen string
	// Token, if set, is what callers of either listener must give. Without one,
	// only loopback addresses are allowed, and on Linux only this user's programs.
	Token string
	// TLS, if set, is used on both listeners.
	TLS *tls.Config
	// Hosts are the names, besides loopback, that the HTTP listener goes by.
	Hosts []string

	// NATS, if set, is used in place of the embedded server.
	NATS *NATS
	// Subjects is the prefix of every subject and stream. The default is
	// [events.DefaultSubjects].
	Subjects events.Subjects
	// Partitions and Replicas default to what is stored, or else 1.
	Partitions, Replicas int
	// AcceptDamage starts the service although commits are lost, and records that
	// they are gone for good.
	AcceptDamage bool

	// Webhook is a URL for the decisions that need an operator, and WebhookToken
	// a bearer token for it.
	Webhook, WebhookToken string
	// WebhookFormat is json, slack or discord. If it is empty, the URL tells.
	WebhookFormat string
	// PageURL is where operators reach the web page, for the links in alerts. It
	// defaults to the HTTP listener.
	PageURL string
	// OTLP is the URL of an OpenTelemetry collector for closed turns.
	OTLP string
}

// NATS names a NATS server or cluster with JetStream, which other instances may share.
type NATS struct {
	// URL is one server, or several with commas between.
	URL string
	// Context names a context saved by the nats CLI. The other fields override it.
	Context string
	// Domain is the JetStream domain, if there is one.
	Domain string
	// Options are for credentials and TLS.
	Options []nats.Option
}

// String names the server without any credentials that its URL holds.
func (n *NATS) String() string { return n.target().String() }

func (n *NATS) target() netconf.NATS {
	return netconf.NATS{URL: n.URL, Context: n.Context, Domain: n.Domain}
}

func (c Config) withDefaults() Config {
	c.Subjects, c.Log = cmp.Or(c.Subjects, events.DefaultSubjects), cmp.Or(c.Log, zap.NewNop())
	c.Policies = cmp.Or(c.Policies, settlement.DefaultPolicies())
	c.WorkerTimeout = cmp.Or(c.WorkerTimeout, events.DefaultWorkerTimeout)
	return c
}

func (c Config) check() error {
	switch {
	case c.Dir == "":
		return errors.New("the service needs a data folder; name one with --data, or in Config.Dir")
	case c.WorkerTimeout < minWorkerTimeout:
		return fmt.Errorf("--worker-timeout must be at least %v, not %v", minWorkerTimeout, c.WorkerTimeout)
	case c.PageURL != "" && !pageURL.MatchString(c.PageURL):
		return errors.New("--page-url must be a URL such as https://turns.example.com")
	case c.Retain < 0 || c.Partitions < 0 || c.Replicas < 0:
		return errors.New("--retain, --partitions and --replicas cannot be negative")
	case c.NATS == nil && c.Replicas > 1:
		return errors.New("the embedded NATS server keeps one copy; --replicas needs a cluster, named with --nats")
	}
	return netconf.CheckPrefix(string(c.Subjects))
}
