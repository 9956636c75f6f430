package broker

import (
	"cmp"
	"crypto/subtle"
	"net"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"go.uber.org/zap"

	"github.com/turnkeeper/turnkeeper/events"
)

// clientPermissions lists all that a client may do. It cannot subscribe to what
// it may publish, so it can neither read nor take another client's requests.
func clientPermissions(s events.Subjects, operator bool) *server.Permissions {
	s = cmp.Or(s, events.DefaultSubjects)
	publish := []string{s.Submit(""), s.Import(""), s.Heartbeat(), s.Query("*"), micro.APIPrefix + ".>"}
	if operator {
		publish = append(publish, s.Forget())
	}
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: []string{
			string(s) + ".events.>", string(s) + ".decisions.>", nats.InboxPrefix + ">",
		}},
	}
}

// doorkeeper signs connections in.
type doorkeeper struct {
	secret, clientSecret, token string
	// fromOwner tells the programs of this process's user from those of others.
	fromOwner func(remote net.Addr) bool
	log       *zap.Logger
	subjects  events.Subjects
}

// Check implements [server.Authentication]. It takes the token as a password
// too, for tools that can only send a user and password.
func (d *doorkeeper) Check(c server.ClientAuthentication) bool {
	given := cmp.Or(c.GetOpts().Token, c.GetOpts().Password)
	if same(given, d.secret) {
		c.RegisterUser(&server.User{Username: "service"})
		return true
	}
	if d.token != "" && !same(given, d.token) && !same(given, d.clientSecret) {
		return false
	}
	owner := d.fromOwner(c.RemoteAddress())
	if d.token == "" && !owner {
		d.log.Warn("refused a NATS client of another user; to let it in, serve with a token in TURNKEEPER_TOKEN and give it that token")
		return false
	}
	c.RegisterUser(&server.User{Username: "client", Permissions: clientPermissions(d.subjects, owner)})
	return true
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
