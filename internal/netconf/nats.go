package netconf

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"

	"github.com/turnkeeper/turnkeeper/events"
)

// NATS says where NATS is and how to sign in. The zero value reaches a local
// service that runs with its defaults.
type NATS struct {
	// URL is one server, or several with commas between.
	URL string
	// Context names a context saved by the nats CLI; the other fields override
	// it. The CLI's selected context is never used unasked, since it could send
	// private chats to a server that was chosen for something else.
	Context string
	// Domain is the JetStream domain.
	Domain string

	User, Password, Token string
	// Creds and NKey are files.
	Creds, NKey string
	// Cert and Key are the client's certificate files, and CA the authority's.
	Cert, Key, CA string
}

// Connect returns a named connection that reconnects without limit. No error
// holds a secret.
func (c NATS) Connect(name string, extra ...nats.Option) (*nats.Conn, error) {
	conn, _, err := c.Dial(name, extra...)
	return conn, err
}

// Dial is [NATS.Connect] for a user of JetStream, whose domain may come from the context.
func (c NATS) Dial(name string, extra ...nats.Option) (conn *nats.Conn, domain string, err error) {
	options, err := c.Options()
	if err != nil {
		return nil, "", err
	}
	options = append(options, nats.Name(name), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort())
	options = append(options, extra...)

	var saved natscontext.Settings
	if c.Context == "" {
		conn, err = nats.Connect(nats.DefaultURL, options...)
	} else {
		conn, saved, err = natscontext.Connect(c.Context, options...)
	}
	if err != nil {
		return nil, "", c.explain(err)
	}
	return conn, cmp.Or(c.Domain, saved.JSDomain), nil
}

func (c NATS) explain(err error) error {
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return events.Errorf(events.ErrUnauthorized,
			"NATS at %s refused the credentials; pass --token, --creds, --nkey, or --user and --password. "+
				"A Turnkeeper that runs as another user must be started with a token in TURNKEEPER_TOKEN", c)
	case errors.Is(err, nats.ErrNoServers):
		return events.Errorf(events.ErrUnavailable,
			"nothing answers at %s; start the server (turnkeeper serve has one built in), or name another with --nats", c)
	default:
		return fmt.Errorf("connect to NATS at %s: %w%s", c, err, c.advice(err))
	}
}

// advice gives the next step for a failure whose own text has none.
func (c NATS) advice(err error) string {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	op, _ := errors.AsType[*net.OpError](err)
	// Under TLS 1.3 the server's refusal may come after the handshake, as an alert.
	refused := errors.Is(err, nats.ErrTLS) || op != nil && op.Op == "remote error"
	switch {
	case untrusted:
		return "; name the certificate's authority with --tlsca"
	case refused && !unverified && c.Cert == "":
		return "; the server may want --tlscert and --tlskey"
	case op != nil && op.Op == "read" && op.Timeout():
		return "; what listens there does not answer as NATS, whose usual port is 4222"
	}
	return ""
}

// String names the server without any credentials that its URL holds.
func (c NATS) String() string {
	if c.URL == "" && c.Context != "" {
		return "the context " + c.Context
	}
	servers := split(cmp.Or(c.URL, nats.DefaultURL))
	// A comma within a password splits it, so the pieces can only be shown if
	// each is a URL.
	if !valid(servers) {
		return "(an invalid URL)"
	}
	for i, server := range servers {
		u, _ := url.Parse(server)
		servers[i] = u.Scheme + "://" + u.Host
	}
	return strings.Join(servers, ",")
}

// Options returns the servers, credentials and certificates as nats.go takes them.
func (c NATS) Options() ([]nats.Option, error) {
	var options []nats.Option
	if c.URL != "" {
		servers := split(c.URL)
		if !valid(servers) {
			return nil, errors.New("the NATS URL must look like nats://host:4222; percent-encode any punctuation in a password")
		}
		options = append(options, func(o *nats.Options) error {
			o.Servers = servers
			return nil
		})
	}
	switch {
	case c.User != "" && c.Password == "":
		options = append(options, nats.Token(c.User)) // as the nats CLI reads a lone user
	case c.User != "":
		options = append(options, nats.UserInfo(c.User, c.Password))
	case c.Password != "":
		return nil, errors.New("a NATS password needs --user")
	}
	if c.Token != "" {
		options = append(options, nats.Token(c.Token))
	}
	if c.Creds != "" {
		options = append(options, nats.UserCredentials(c.Creds))
	}
	if c.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(c.NKey)
		if err != nil {
			return nil, fmt.Errorf("read the nkey: %w", err)
		}
		options = append(options, option)
	}
	if (c.Cert == "") != (c.Key == "") {
		return nil, errors.New("a client certificate needs both --tlscert and --tlskey")
	}
	if c.Cert != "" {
		options = append(options, nats.ClientCert(c.Cert, c.Key))
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA))
	}
	return options, nil
}

func split(urls string) []string {
	var servers []string
	for server := range strings.SplitSeq(urls, ",") {
		server = strings.TrimSuffix(strings.TrimSpace(server), "/")
		if server == "" {
			continue
		}
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		servers = append(servers, server)
	}
	return servers
}

func valid(servers []string) bool {
	for _, server := range servers {
		u, err := url.Parse(server)
		if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return false
		}
	}
	return len(servers) > 0
}
